SELECT id, row_count AS stored, imported + skipped + rejected AS counted FROM code_imports WHERE stage = 'completed'
