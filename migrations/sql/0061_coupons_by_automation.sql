CREATE INDEX coupons_by_automation ON coupons (source_id) WHERE source = 'automation'
