SELECT template_id AS id, likes AS stored, coalesce(given.total, 0) AS counted
FROM like_counts
LEFT JOIN (SELECT template_id AS liked, count(*) AS total FROM likes GROUP BY template_id) AS given ON liked = template_id
