# For `promtool test rules`. Everything is well for 20 minutes, with a blip, and then everything goes wrong.
rule_files: [alerts.yml]

tests:
  - interval: 1m
    input_series:
      - { series: 'service_info{job="couponry", service="engine"}', values: 1x50 }
      - { series: 'service_info{job="couponry", service="admin"}', values: 1x50 }
      - { series: 'service_info{job="couponry", service="distribution"}', values: 1x20 stale }
      - { series: 'dependency_up{job="couponry", dependency="database"}', values: 1x20 0x29 }
      - { series: 'dependency_up{job="couponry", dependency="redis"}', values: 1x17 0x32 }
      - { series: 'dependency_up{job="couponry", dependency="kafka"}', values: 1x50 }
      - { series: 'dependency_up{job="couponry", dependency="kafka_groups"}', values: 1x20 0x29 }
      - { series: 'clock_ahead_of_database_seconds{job="couponry"}', values: 0x20 -60x29 }
      - { series: 'job_failures_total{job="couponry", name="resume_waiting_grants"}', values: 0x20 1+1x29 }
      - series: http_request_duration_seconds_count{job="couponry", service="engine", route="/v1/quotes", status="200"}
        values: 0+10x50
      - series: http_request_duration_seconds_count{job="couponry", service="engine", route="/v1/quotes", status="503"}
        values: 0x15 2x4 3+1x29
      - series: http_request_duration_seconds_count{job="couponry", service="ops", route="/readyz", status="503"}
        values: 0+1x50
      - series: http_request_duration_seconds_bucket{job="couponry", service="engine", route="/v1/quotes", le="1"}
        values: 0+10x20 205+5x29
      - series: http_request_duration_seconds_bucket{job="couponry", service="engine", route="/v1/quotes", le="5"}
        values: 0+10x50
      - series: http_request_duration_seconds_bucket{job="couponry", service="engine", route="/v1/quotes", le="+Inf"}
        values: 0+10x50
      - { series: 'outbox_oldest_age_seconds{job="couponry", lane="events"}', values: 0x17 0+60x32 }
      - { series: 'distributions_running{job="couponry"}', values: 1x50 }
      - { series: 'distribution_steps_total{job="couponry"}', values: 0+5x20 stale }
      - { series: 'sign_in_texts_total{job="couponry", outcome="failed"}', values: 0x15 1x4 2+1x29 }
      - { series: 'sign_in_texts_total{job="couponry", outcome="limited"}', values: 0+5x50 }
      - { series: 'webhooks_failed{job="couponry"}', values: 0x20 1x29 }
      - { series: 'dead_letters_total{job="couponry"}', values: 0x20 1x29 }
      - { series: 'job_failures_total{job="couponry", name="keep_filter"}', values: 0x15 1x4 2+1x29 }
      - { series: 'cache_filter_false_positive_rate{job="couponry"}', values: 0.001x20 0.05x29 }
      - { series: 'cache_filter_shards_missing{job="couponry"}', values: 0x17 256 0x31 }
    promql_expr_test:
      - { expr: 'ALERTS{alertstate="firing"}', eval_time: 20m, exp_samples: [] }
      - expr: count without (alertstate, severity, job) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - { labels: '{alertname="CouponryServiceMissing", service="distribution"}', value: 1 }
          - { labels: '{alertname="CouponryDatabaseDown"}', value: 1 }
          - { labels: '{alertname="CouponryDegraded", dependency="redis"}', value: 1 }
          - { labels: '{alertname="CouponryRequestsFailing", service="engine", route="/v1/quotes"}', value: 1 }
          - { labels: '{alertname="CouponryRequestsSlow", route="/v1/quotes"}', value: 1 }
          - { labels: '{alertname="CouponryOutboxStuck", lane="events"}', value: 1 }
          - { labels: '{alertname="CouponryDistributionsStalled"}', value: 1 }
          - { labels: '{alertname="CouponryDeadLetters"}', value: 1 }
          - { labels: '{alertname="CouponryWebhookDisabled"}', value: 1 }
          - { labels: '{alertname="CouponryConsumersRefused"}', value: 1 }
          - { labels: '{alertname="CouponryClockWrong"}', value: 1 }
          - { labels: '{alertname="CouponryGrantsFailing"}', value: 1 }
          - { labels: '{alertname="CouponryFilterWeak"}', value: 1 }
          - { labels: '{alertname="CouponryTextsNotSent", outcome="failed"}', value: 1 }

  # Above, an outage explains the failing job. Here nothing does.
  - interval: 1m
    input_series:
      - { series: 'dependency_up{job="couponry", dependency="redis"}', values: 1x50 }
      - { series: 'job_failures_total{job="couponry", name="keep_filter"}', values: 0x5 1x14 2+1x29 }
    promql_expr_test:
      - { expr: 'ALERTS{alertname="CouponryJobFailing", alertstate="firing"}', eval_time: 20m, exp_samples: [] }
      - expr: count by (name) (ALERTS{alertname="CouponryJobFailing", alertstate="firing"})
        eval_time: 45m
        exp_samples: [{ labels: '{name="keep_filter"}', value: 1 }]
