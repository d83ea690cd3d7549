-- From here on, `code` is the form in which codes are compared. This is the text as it is shown, where that differs.
ALTER TABLE codes ADD COLUMN shown_as text;
-- The shop within which the text is unique. Null for the platform's codes, generated ones and those of version 0.1.0.
ALTER TABLE codes ADD COLUMN shop_id {exact_text};
-- The only customer who can use it.
ALTER TABLE codes ADD COLUMN customer_id {exact_text};
ALTER TABLE codes ADD COLUMN max_uses bigint;
-- Counted only where max_uses is above 1.
ALTER TABLE codes ADD COLUMN uses bigint NOT NULL DEFAULT 0;
-- The row of the replaced template that handed the code over.
ALTER TABLE codes ADD COLUMN handed_from uuid;

ALTER TABLE code_batches ADD COLUMN prefix {exact_text} NOT NULL DEFAULT '';
ALTER TABLE code_batches ADD COLUMN length bigint NOT NULL DEFAULT 16;

ALTER TABLE coupons ADD COLUMN was_restored boolean NOT NULL DEFAULT FALSE;

CREATE TABLE code_imports (
    id uuid PRIMARY KEY,
    template_id uuid NOT NULL REFERENCES templates (id),
    -- 'uploading', 'running' or 'completed'. While it is uploading, nobody sees it.
    stage text NOT NULL,
    name text,
    dry_run boolean NOT NULL,
    row_count bigint NOT NULL,
    imported bigint NOT NULL,
    skipped bigint NOT NULL,
    rejected bigint NOT NULL,
    next_chunk integer NOT NULL,
    -- What was read from the file, as JSON.
    details text NOT NULL,
    -- When it next needs a worker: to import a chunk, or to delete rows that nobody wants. Null once nothing is left to do.
    due_at timestamptz,
    finished_at timestamptz,
    created_at timestamptz NOT NULL
);
CREATE INDEX code_imports_by_template ON code_imports (template_id, id);
CREATE INDEX code_imports_due ON code_imports (due_at) WHERE due_at IS NOT NULL;

-- A JSON array of rows: those that are still to be imported, or those that a served chunk left for the report.
CREATE TABLE code_import_chunks (
    import_id uuid NOT NULL REFERENCES code_imports (id),
    is_report boolean NOT NULL,
    number integer NOT NULL,
    content text NOT NULL,
    PRIMARY KEY (import_id, is_report, number)
);

-- The accounts that took over a guest's coupons from distributions, whose files and reports still name the guest.
CREATE TABLE merged_customers (
    customer_id {exact_text} NOT NULL,
    merged_into {exact_text} NOT NULL,
    PRIMARY KEY (customer_id, merged_into)
);
CREATE INDEX merged_customers_by_account ON merged_customers (merged_into);

CREATE TABLE erasures (
    id uuid PRIMARY KEY,
    -- These two are cleared when it is finished.
    customer_id {exact_text},
    replacement {exact_text},
    -- A worker that takes it moves this ahead, so that others leave it alone unless that one dies.
    due_at timestamptz,
    finished_at timestamptz,
    created_at timestamptz NOT NULL
);
CREATE INDEX erasures_due ON erasures (due_at) WHERE due_at IS NOT NULL;
