SELECT id, max_uses AS stored, uses + uses_before AS counted FROM codes WHERE uses + uses_before > max_uses
