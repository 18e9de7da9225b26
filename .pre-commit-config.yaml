# The hooks run the versions that constraints.txt pins, from .venv. `make lint` installs them.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: .venv/bin/ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: .venv/bin/ruff format, language: system, types: [python]}
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: system
        files: ^policysvc/.*\.py$
        pass_filenames: false
      - id: import-linter
        name: import layers
        entry: .venv/bin/lint-imports
        language: system
        files: ^policysvc/.*\.py$|^pyproject\.toml$
        pass_filenames: false
      - id: opa-fmt
        name: opa fmt
        entry: sh -c '"$(.venv/bin/python -m tests.support.programs opa)" fmt --write "$@"' opa
        language: system
        files: ^(policies|examples|policysvc)/.*\.rego$
