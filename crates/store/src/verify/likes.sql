SELECT template_id AS id, likes AS stored,
       (SELECT count(*) FROM likes WHERE template_id = like_counts.template_id AND number > 0) AS counted
FROM like_counts
