//! Defects put in on purpose. They are triggers, so that the product needs no switch that breaks it.

use sea_orm::{ConnectionTrait, DatabaseConnection, DbErr};

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Defect {
    /// Some claims are acknowledged, but never stored
    LostClaims,
    /// Idempotency keys are not remembered
    ForgottenKeys,
    /// A coupon stays available after it is spent
    UnspentCoupons,
}

pub async fn install(sql: &DatabaseConnection, defects: &[Defect]) -> Result<(), DbErr> {
    for defect in defects {
        let (name, event, body) = match defect {
            // These two act afterwards, because the store notices a row that is not inserted.
            Defect::LostClaims => (
                "lose",
                "AFTER INSERT ON coupons",
                "IF NEW.source = 'claim' AND random() < 0.2 THEN DELETE FROM coupons WHERE id = NEW.id; END IF",
            ),
            Defect::ForgottenKeys => (
                "forget",
                "AFTER INSERT ON idempotency_records",
                "DELETE FROM idempotency_records WHERE key_hash = NEW.key_hash",
            ),
            Defect::UnspentCoupons => {
                ("unspend", "BEFORE UPDATE ON coupons", "NEW.status = replace(NEW.status, 'redeemed', 'available')")
            }
        };
        let function =
            format!("CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NEW; END $$");
        sql.execute_unprepared(&format!(
            "{function}; CREATE TRIGGER {name} {event} FOR EACH ROW EXECUTE FUNCTION {name}()"
        ))
        .await?;
    }
    Ok(())
}
