# Makes one OpenAPI document of the admin's and those that follow it, so that an SDK has one `Cart` and one `Problem`.
reduce .[1:][] as $next (
  .[0] | {openapi, info, paths, components};
  ([.components.schemas | to_entries[] | select(($next.components.schemas[.key] // .value) != .value) | .key]) as $clashes
  | if $clashes != [] then error("two documents give different schemas the same name: \($clashes)") else . end
  | [.paths[][].operationId] as $taken
  | .paths += ($next.paths | .[][].operationId |= if IN($taken[]) then "engine_" + . else . end)
  | .components *= $next.components
)
