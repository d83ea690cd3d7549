SELECT is_control, CAST(count(*) AS double precision), sum(orders), sum(orders * orders), sum(revenue), sum(revenue * revenue)
FROM (
    SELECT is_control, CAST(count(*) AS double precision) AS orders, CAST(sum(revenue) AS double precision) AS revenue
    FROM experiment_orders WHERE experiment_id = $1 AND revenue > 0 GROUP BY customer_id, is_control
) AS buyers
GROUP BY is_control
