std = "lua54"
max_line_length = 100
exclude_files = {"build*/"}

-- The lunarray program sets this global.
files["scripts/"] = {read_globals = {"la"}}
files["tests/spec/"] = {std = "+busted"}
files["tests/long/*_spec.lua"] = {std = "+busted"}
-- Declarations for editors have no bodies.
files["lua/meta/"] = {unused = false, globals = {"la"}, max_line_length = false}
