SELECT id, max_uses AS stored, uses AS counted FROM codes WHERE uses > max_uses
