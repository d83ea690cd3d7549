-- The first template of its campaign. Locking that one locks them all.
ALTER TABLE templates ADD COLUMN campaign_id uuid NOT NULL DEFAULT x'';
UPDATE templates SET campaign_id = id;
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
    SELECT template_id AS old_id, unhex(details ->> 'replaced_by', '-') AS new_id
    FROM audit_records WHERE action = 'template.ended' AND details LIKE '{"replaced_by":%'
), chains (campaign_id, id, replaces, place) AS (
    SELECT old_id, old_id, NULL, 0 FROM links WHERE old_id NOT IN (SELECT new_id FROM links)
    UNION ALL
    SELECT campaign_id, new_id, old_id, place + 1 FROM chains JOIN links ON old_id = chains.id
)
SELECT chains.*, terms ->> 'currency' AS currency, chains.id IN (SELECT old_id FROM links) AS is_replaced
FROM chains JOIN templates ON templates.id = chains.id;

UPDATE templates SET campaign_id = own.campaign_id, campaign = lists.members, is_replaced = own.is_replaced, joined_at = strftime('%Y-%m-%dT%H:%M:%f+00:00')
FROM replacements AS own JOIN (
    SELECT campaign_id, json_group_array(json_object(
        'id', hex(id), 'currency', currency, 'replaces', nullif(hex(replaces), ''), 'stock_of', hex(id), 'budget_of', hex(id),
        'keeps_its_codes', json(iif(is_replaced, 'true', 'false'))
    ) ORDER BY place) AS members
    FROM replacements GROUP BY campaign_id
) AS lists ON lists.campaign_id = own.campaign_id
WHERE own.id = templates.id;
DROP TABLE replacements;

CREATE INDEX templates_by_campaign ON templates (campaign_id, id);
