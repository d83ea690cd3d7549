-- The first template of its campaign. Locking that one locks them all.
ALTER TABLE templates ADD COLUMN campaign_id uuid;
UPDATE templates SET campaign_id = id;
ALTER TABLE templates ALTER COLUMN campaign_id SET NOT NULL;
-- As JSON: the campaign's published templates, the same in each of them. Null while there is only one.
ALTER TABLE templates ADD COLUMN campaign text;
-- Copied from that, for SQL. Versions with the same stock_of all have the same stock and issued, and likewise for budgets.
ALTER TABLE templates ADD COLUMN is_replaced boolean NOT NULL DEFAULT false;
ALTER TABLE templates ADD COLUMN stock_of uuid;
ALTER TABLE templates ADD COLUMN budget_of uuid;
-- As JSON. Null once it is published.
ALTER TABLE templates ADD COLUMN draft text;
ALTER TABLE templates ADD COLUMN for_support boolean NOT NULL DEFAULT false;
-- When this step joined it to a campaign. Until then, its limits counted only its own coupons.
ALTER TABLE templates ADD COLUMN joined_at timestamptz;

-- The audit trail says which template replaced which.
CREATE TABLE replacements AS
WITH RECURSIVE links AS (
    SELECT template_id AS old_id, CAST(details::json ->> 'replaced_by' AS uuid) AS new_id
    FROM audit_records WHERE action = 'template.ended' AND details LIKE '{"replaced_by":%'
), chains (campaign_id, id, replaces, place) AS (
    SELECT old_id, old_id, CAST(NULL AS uuid), 0 FROM links WHERE old_id NOT IN (SELECT new_id FROM links)
    UNION ALL
    SELECT campaign_id, new_id, old_id, place + 1 FROM chains JOIN links ON old_id = chains.id
)
SELECT chains.*, terms::json ->> 'currency' AS currency, chains.id IN (SELECT old_id FROM links) AS is_replaced
FROM chains JOIN templates ON templates.id = chains.id;

UPDATE templates SET campaign_id = own.campaign_id, campaign = lists.members, is_replaced = own.is_replaced, joined_at = now()
FROM replacements AS own JOIN (
    SELECT campaign_id, CAST(json_agg(json_build_object(
        'id', id, 'currency', currency, 'replaces', replaces, 'stock_of', id, 'budget_of', id, 'keeps_its_codes', is_replaced
    ) ORDER BY place) AS text) AS members
    FROM replacements GROUP BY campaign_id
) AS lists ON lists.campaign_id = own.campaign_id
WHERE own.id = templates.id;
DROP TABLE replacements;

CREATE INDEX templates_by_campaign ON templates (campaign_id, id);
