-- A job that a worker has is run again afterwards, since the worker may have read too early to see the new work. One that
-- is failing keeps its pause. Even a row that does not change stays locked, so it is not taken before the work is committed.
-- A lease keeps the time at which it was taken, which is all that shows that its end was set by a clock that ran ahead.
ON CONFLICT (subject, kind) DO UPDATE SET
    due_at = CASE WHEN jobs.owner IS NULL THEN excluded.due_at ELSE jobs.due_at END,
    again_at = CASE WHEN jobs.owner IS NOT NULL THEN excluded.due_at END,
    scheduled_at = CASE WHEN jobs.owner IS NULL THEN excluded.scheduled_at ELSE jobs.scheduled_at END
WHERE CASE WHEN jobs.owner IS NULL THEN excluded.due_at < jobs.due_at AND jobs.failing_since IS NULL
           ELSE jobs.again_at IS NULL OR excluded.due_at < jobs.again_at END
