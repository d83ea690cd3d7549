SELECT id, budget_used AS stored, CAST(
    (SELECT coalesce(sum(amount), 0) FROM ledger_entries WHERE template_id = templates.id)
    + (SELECT coalesce(sum(amount), 0)
       FROM redemption_coupons JOIN redemptions ON redemptions.id = redemption_id
       WHERE template_id = templates.id AND status = 'held')
    AS bigint) AS counted
FROM templates
WHERE budget IS NOT NULL
