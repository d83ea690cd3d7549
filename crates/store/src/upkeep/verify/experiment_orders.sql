SELECT experiment_id AS id, count(*) AS stored, count(DISTINCT redemption_id) AS counted FROM experiment_orders GROUP BY experiment_id
