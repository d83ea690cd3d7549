CREATE INDEX result_series_by_shop ON result_series (name) WHERE kind = 'shop'
