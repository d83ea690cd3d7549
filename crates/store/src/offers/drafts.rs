//! Deleting a draft, with the codes that it was given. Nothing else refers to one.

use db::Txn;
use domain::id::TemplateId;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::Result;
use crate::offers::tables::{code, code_batch, code_revocation, template};
use crate::offers::{codes, templates};

/// Lock it first.
pub async fn delete(txn: &Txn, id: TemplateId) -> Result<()> {
    codes::texts::lock(txn).await?;
    // This waits for a step that is generating codes, so those are deleted too.
    code_batch::Entity::delete_many().filter(code_batch::Column::TemplateId.eq(id.0)).exec(txn).await?;
    code_revocation::Entity::delete_many().filter(code_revocation::Column::TemplateId.eq(id.0)).exec(txn).await?;
    code::Entity::delete_many().filter(code::Column::TemplateId.eq(id.0)).exec(txn).await?;
    templates::delete_skus(txn, id).await?;
    template::Entity::delete_by_id(id.0).exec(txn).await?;
    Ok(())
}
