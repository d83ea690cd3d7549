//! Declaring a table to sea-orm.

/// Declares the module that sea-orm wants for a table. The fields marked `key` come first. A table that
/// `sql::Reads` selects from is marked `#[derive(serde::Deserialize)]`.
#[macro_export]
macro_rules! table {
    (
        $(#[$attribute:meta])* $module:ident, $name:literal,
        key { $($(#[$key_attribute:meta])* $key:ident: $key_type:ty),+ },
        { $($(#[$field_attribute:meta])* $field:ident: $type:ty),* $(,)? }
    ) => {
        pub mod $module {
            use sea_orm::entity::prelude::*;

            #[derive(Clone, Debug, PartialEq, DeriveEntityModel)]
            $(#[$attribute])*
            #[sea_orm(table_name = $name)]
            pub struct Model {
                $(#[sea_orm(primary_key, auto_increment = false)] $(#[$key_attribute])* pub $key: $key_type,)+
                $($(#[$field_attribute])* pub $field: $type,)*
            }

            #[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
            pub enum Relation {}

            impl ActiveModelBehavior for ActiveModel {}
        }
    };
}
