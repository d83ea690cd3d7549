CREATE INDEX codes_by_advocate ON codes (advocate_id) WHERE advocate_id IS NOT NULL
