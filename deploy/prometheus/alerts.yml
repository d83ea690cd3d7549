# Each `runbook` is a heading in Couponry's docs. The rules take one installation, scraped as the job `couponry`.
groups:
  - name: couponry
    rules:
      - alert: CouponryServiceMissing
        expr: |
          absent(service_info{job="couponry", service="engine"})
            or absent(service_info{job="couponry", service="admin"})
            or absent(service_info{job="couponry", service="distribution"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No process runs the {{ $labels.service }} service
          runbook: docs/running/runbook.md#couponryservicemissing

      - alert: CouponryDatabaseDown
        expr: min(dependency_up{job="couponry", dependency="database"}) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A process gets no answer from the database
          runbook: docs/running/runbook.md#couponrydatabasedown

      - alert: CouponryDegraded
        expr: min by (dependency) (dependency_up{job="couponry", dependency=~"redis|kafka"}) == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A process cannot reach {{ $labels.dependency }}
          runbook: docs/running/runbook.md#couponrydegraded

      - alert: CouponryConsumersRefused
        expr: min(dependency_up{job="couponry", dependency="kafka_groups"}) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Kafka's ACLs refuse a consumer, so grants or files wait
          runbook: docs/running/runbook.md#couponryconsumersrefused

      - alert: CouponryClockWrong
        expr: max(abs(clock_ahead_of_database_seconds{job="couponry"})) > 5
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: A process's clock and the database's disagree
          runbook: docs/running/runbook.md#couponryclockwrong

      - alert: CouponryRequestsFailing
        expr: |
          sum by (service, route) (rate(http_request_duration_seconds_count{job="couponry", service!="ops", status=~"5.."}[5m]))
            / sum by (service, route) (rate(http_request_duration_seconds_count{job="couponry"}[5m])) > 0.02
        # Longer than the rate's window, so that one failure on a quiet route wakes nobody.
        for: 6m
        labels: { severity: critical }
        annotations:
          summary: Over 2% of the requests to {{ $labels.route }} fail
          runbook: docs/running/runbook.md#couponryrequestsfailing

      - alert: CouponryRequestsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (route, le) (rate(http_request_duration_seconds_bucket{job="couponry", service="engine"}[5m]))) > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 1% of the requests to {{ $labels.route }} take more than a second
          runbook: docs/running/runbook.md#couponryrequestsslow

      - alert: CouponryOutboxStuck
        expr: max by (lane) (outbox_oldest_age_seconds{job="couponry"}) > 300
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: Messages in the {{ $labels.lane }} lane have waited for over 5 minutes
          runbook: docs/running/runbook.md#couponryoutboxstuck

      - alert: CouponryDistributionsStalled
        expr: max(distributions_running{job="couponry"}) > 0 unless sum(rate(distribution_steps_total{job="couponry"}[2m])) > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Distributions are running, and none moves
          runbook: docs/running/runbook.md#couponrydistributionsstalled

      - alert: CouponryDeadLetters
        expr: sum(increase(dead_letters_total{job="couponry"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: A message became a dead letter in the last hour
          runbook: docs/running/runbook.md#couponrydeadletters

      - alert: CouponryGrantsFailing
        expr: sum(rate(job_failures_total{job="couponry", name=~"consume_grants|resume_waiting_grants"}[3m])) > 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Grants from other systems keep failing, so their customers have no coupon
          runbook: docs/running/runbook.md#couponrygrantsfailing

      - alert: CouponryJobFailing
        # An outage has an alert of its own.
        expr: |
          sum by (name) (rate(job_failures_total{job="couponry"}[3m])) > 0
            unless on () min(dependency_up{job="couponry"}) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The background job {{ $labels.name }} keeps failing
          runbook: docs/running/runbook.md#couponryjobfailing

      - alert: CouponryFilterWeak
        expr: |
          max(cache_filter_false_positive_rate{job="couponry"}) > 0.02
            or max(cache_filter_shards_missing{job="couponry"}) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The Bloom filter lets too many unknown ids through
          runbook: docs/running/runbook.md#couponryfilterweak

      - alert: CouponryTextsNotSent
        expr: sum by (outcome) (increase(sign_in_texts_total{job="couponry", outcome=~"failed|limited_in_all"}[10m])) > 2
        labels: { severity: warning }
        annotations:
          summary: Customers get no sign-in codes ({{ $labels.outcome }})
          runbook: docs/running/runbook.md#couponrytextsnotsent

      - alert: CouponryWebhookDisabled
        expr: max(webhooks_failed{job="couponry"}) > 0
        labels: { severity: warning }
        annotations:
          summary: A webhook was disabled because its deliveries failed
          runbook: docs/running/runbook.md#couponrywebhookdisabled
