SELECT id, issued AS stored,
       (SELECT count(*) FROM coupons WHERE template_id = templates.id AND status <> 'revoked') AS counted
FROM templates
