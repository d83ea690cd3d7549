# Makes one OpenAPI document of the admin's and the engine's, so that an SDK has one `Cart` and one `Problem`.
. as [$admin, $engine]
| [$admin.components.schemas | to_entries[] | select(($engine.components.schemas[.key] // .value) != .value) | .key]
| if . != [] then error("the two documents give different schemas the same name: \(.)") else . end
| [$admin.paths[][].operationId] as $taken
| {
    openapi: $admin.openapi,
    info: $admin.info,
    paths: ($admin.paths + ($engine.paths | .[][].operationId |= if IN($taken[]) then "engine_" + . else . end)),
    components: ($admin.components * $engine.components)
  }
