//! What each named lock guards. The numbers never change, and 15 is taken by `db`.

use db::sql::LockSpace;

pub const MIGRATIONS: LockSpace = LockSpace(1);
pub const IDEMPOTENCY_KEY: LockSpace = LockSpace(2);
pub const OPERATOR_KEYS: LockSpace = LockSpace(3);
pub const ORDER: LockSpace = LockSpace(4);
pub const LEDGER: LockSpace = LockSpace(5);
pub const TOKEN_SECRETS: LockSpace = LockSpace(6);
pub const AUTOMATIC_TEMPLATES: LockSpace = LockSpace(7);
pub const CODE_TEXTS: LockSpace = LockSpace(8);
pub const WEBHOOKS: LockSpace = LockSpace(9);
pub const LOCATIONS: LockSpace = LockSpace(10);
pub const CUSTOMER: LockSpace = LockSpace(11);
pub const VIEWERS: LockSpace = LockSpace(12);
pub const SIGN_IN_TEXTS: LockSpace = LockSpace(13);
pub const PASSWORD_ATTEMPTS: LockSpace = LockSpace(14);
pub const FORECASTS: LockSpace = LockSpace(16);
pub const CHECK_IN_REWARDS: LockSpace = LockSpace(17);
pub const AUTOMATIONS: LockSpace = LockSpace(18);
pub const TEMPLATE_ID_FLOOR: LockSpace = LockSpace(19);
