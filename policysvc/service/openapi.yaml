# Served at /openapi.json, with the package's version added.
openapi: 3.1.0
info:
  title: policysvc
  description: Judges Terraform plans, as a run task or on request.
security:
  - apiToken: []
paths:
  /v1/run-task:
    post:
      summary: Accept a run task. The verdict follows as a callback.
      security: []
      parameters:
        - name: X-TFC-Task-Signature
          in: header
          required: true
          description: HMAC-SHA512 of the body, in lowercase hex
          schema: {type: string}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RunTask"}
      responses:
        "200": {description: The run is stored or this was TFE's verification}
        "400": &bad_input {$ref: "#/components/responses/BadInput"}
        "401": &unauthorized {$ref: "#/components/responses/Unauthorized"}
        "413": &too_large {$ref: "#/components/responses/TooLarge"}
        "414": &line_too_long {$ref: "#/components/responses/LineTooLong"}
        "503": &unavailable {$ref: "#/components/responses/Unavailable"}
  /v1/check:
    post:
      summary: Judge a plan
      parameters:
        - {name: format, in: query, schema: {enum: [json, text, markdown, sarif, junit, patch, github], default: json}}
        - {name: fail, in: query, description: Answer a failed report with 422, schema: {type: boolean, default: false}}
        - {name: workspace, in: query, description: Applies the settings scoped to it, schema: {type: string}}
        - {name: organization, in: query, description: Also consults the ledger of names, schema: {type: string}}
        - {name: working_directory, in: query, description: The root module within `source`, schema: {type: string}}
        - {name: project, in: query, description: The workspace's project, schema: {type: string}}
        - {name: tag, in: query, description: "`key` or `key=value`", schema: &texts {type: array, items: {type: string}}}
        - {name: no_tags, in: query, description: The workspace has no tags, schema: {type: boolean}}
        - {name: env, in: query, description: "`NAME=VALUE`, such as `AWS_REGION=eu-west-1`", schema: *texts}
        - {name: destroy, in: query, description: Whether it is a destroy plan, schema: {type: boolean}}
        - name: run
          in: query
          description: Records a pipeline's run under this id, and reserves its names. Needs organization and workspace
          schema: &identifier {type: string, minLength: 1, maxLength: 200}
        - {name: stage, in: query, description: Of the run, schema: {enum: [post_plan, pre_apply], default: post_plan}}
        - {name: speculative, in: query, description: The run reserves nothing, schema: {type: boolean, default: false}}
        - {name: run_url, in: query, description: The CI job's page, schema: {type: string}}
        - {name: created_by, in: query, description: "Who started the run, and so may not approve it", schema: {type: string}}
        - name: command_line
          in: query
          description: Sent by `check --url`. Advice names its flags, and each finding in JSON has its edit as `changes`
          schema: {type: boolean, default: false}
        - {name: reattached_provider, in: query, description: A key of TF_REATTACH_PROVIDERS, schema: *texts}
      requestBody:
        required: true
        description: The output of `terraform show -json`, gzipped or not, under any Content-Type; or a form.
        content:
          application/json:
            schema:
              type: object
              required: [format_version]
              properties:
                format_version: {type: string}
            example: {format_version: "1.2", planned_values: {root_module: {}}, configuration: {root_module: {}}}
          multipart/form-data:
            schema:
              type: object
              required: [plan]
              additionalProperties: false
              properties:
                plan: {type: string, format: binary}
                source: {type: string, format: binary, description: The configuration as tar.gz}
                preflight:
                  type: string
                  format: binary
                  description: >-
                    The answers of the caller's preflight, as a JSON file of at most 4 MiB. Each address has `outcome`
                    (found, absent or unanswered), `asked`, `import_id` and `reason`. They never lift a blocking finding
      responses:
        "200":
          description: The report, passed or failed
          content: &report
            application/json:
              schema: {$ref: "#/components/schemas/Report"}
            text/plain: {}
            text/markdown: {}
            application/sarif+json: {}
            text/x-diff: {}
            application/xml: {}
        "400": *bad_input
        "401": *unauthorized
        "403": &forbidden {$ref: "#/components/responses/Forbidden"}
        "409":
          description: The run sent this plan again meanwhile, and that check failed
          content: &error
            application/json:
              schema: {$ref: "#/components/schemas/Error"}
        "413": *too_large
        "414": *line_too_long
        "422":
          description: The report of a failed plan, with `fail=true`
          content: *report
        "500": {description: A policy or the configuration is broken, content: *error}
        "503": *unavailable
  /v1/run-results:
    post:
      summary: Say how a pipeline's run ended
      requestBody:
        required: true
        content:
          application/json:
            schema: &run_result
              type: object
              description: Organization and workspace are needed if several workspaces have a run with this id.
              required: [run_id, status]
              additionalProperties: false
              properties:
                run_id: *identifier
                status: {enum: [applying, applied, discarded, planned_and_finished, canceled, force_canceled, errored]}
                organization: *identifier
                workspace: *identifier
      responses:
        "200":
          description: The run that was meant, and its status
          content:
            application/json:
              schema: *run_result
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "404": {description: No pipeline has such a run, content: *error}
        "409": {description: The run has ended in another way, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/notifications:
    post:
      summary: Receive a workspace notification, which says how a run ended
      security: []
      parameters:
        - {name: X-TFE-Notification-Signature, in: header, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: object}
      responses:
        "200": {description: "Recorded, or of no concern to the ledger"}
        "400": *bad_input
        "401": *unauthorized
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/ledger/names:
    get:
      summary: Search the name ledger
      description: Filters match in any letter case, and * stands for anything.
      parameters:
        - name: name
          in: query
          description: Part of a name, in any case. A sensitive name is found only by the whole of it
          schema: {type: string}
        - &organization {name: organization, in: query, description: Only this organization, schema: {type: string}}
        - {name: workspace, in: query, description: "Only this workspace, by name or id", schema: {type: string}}
        - {name: type, in: query, description: Only this resource type, schema: {type: string}}
        - {name: address, in: query, description: Only the resource with exactly this address, schema: {type: string}}
        - {name: run_id, in: query, description: Only what this run brought in or is changing, schema: {type: string}}
        - {name: state, in: query, schema: {enum: [held, reserved, destroying, forgetting, deleted, lapsed, probably_gone]}}
        - {name: exact, in: query, description: Only the whole name, schema: {type: boolean}}
        - {name: offset, in: query, description: How many rows to skip, schema: {type: integer, minimum: 0, maximum: 999999999}}
        - &limit {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: Whole matches first
          content:
            application/json:
              schema:
                type: object
                required: [names, truncated]
                properties:
                  names: {type: array, items: {$ref: "#/components/schemas/LedgerEntry"}}
                  truncated: {type: boolean}
                  next: {type: [string, "null"], description: The query string of the next page}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
  /v1/ledger/releases:
    get:
      summary: List past releases
      parameters: [*organization, *limit]
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [releases, truncated]
                properties:
                  releases: &releases {type: array, items: {$ref: "#/components/schemas/Release"}}
                  truncated: {type: boolean}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
    post:
      summary: Release a name, or all the names of a workspace
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ReleaseRequest"}
      responses:
        "200":
          description: One record for each workspace that lost names
          content:
            application/json:
              schema: {type: object, required: [releases], properties: {releases: *releases}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "404": {description: Nothing in the ledger matches, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/ledger/states:
    post:
      summary: Learn a workspace's names from its state, which is not stored
      parameters:
        - {name: organization, in: query, required: true, schema: *identifier}
        - {name: workspace, in: query, required: true, schema: *identifier}
        - {name: force, in: query, description: Take a doubtful state too, schema: {type: boolean, default: false}}
      requestBody:
        required: true
        description: The output of `terraform state pull` or of `terraform show -json`, under any Content-Type.
        content:
          application/json:
            schema: {type: object}
            example: {version: 4, lineage: example, resources: []}
      responses:
        "200":
          description: How many resources the state has, and how many names the workspace now holds and has lost
          content:
            application/json:
              schema:
                type: object
                required: [organization, workspace, resources, names, freed]
                properties:
                  organization: {type: string}
                  workspace: {type: string}
                  resources: {type: integer}
                  names: {type: integer}
                  freed: {type: integer}
                  freed_names: {type: array, items: {type: string}, description: The first 100}
                  notes: *texts
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "409": {description: "It would free names, and is empty, older or of another lineage", content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/ledger/renames:
    post:
      summary: Follow an organization that was renamed
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/RenameRequest"}
      responses:
        "200":
          description: How many workspaces moved
          content:
            application/json:
              schema: {type: object, required: [workspaces], properties: {workspaces: {type: integer}}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "404": {description: The ledger has nothing under the old name, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/syncs:
    get:
      summary: List syncs with TFE
      parameters: [*organization, *limit]
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [syncs, truncated]
                properties:
                  syncs: {type: array, items: {$ref: "#/components/schemas/Sync"}}
                  truncated: {type: boolean}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
    post:
      summary: Start a sync of an organization, or join the one that has not ended
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/SyncRequest"}
      responses:
        "202": &sync
          description: The sync
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Sync"}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "409": {description: The service has no token for TFE, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/syncs/{id}:
    get:
      summary: A sync's progress, and what it found
      parameters:
        - {name: id, in: path, required: true, schema: {type: integer}}
      responses:
        "200": *sync
        "401": *unauthorized
        "403": *forbidden
        "404": {description: No such sync, content: *error}
        "414": *line_too_long
        "503": *unavailable
  /v1/tokens:
    get:
      summary: List the named tokens that lie within the caller's scope
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [tokens]
                properties:
                  tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
    post:
      summary: Make a named token
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/TokenRequest"}
      responses:
        "201": &token
          description: The token's description. Only on creation does it have `token`
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Token"}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "409": {description: An active token has that name, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/tokens/{id}:
    delete:
      summary: Revoke a named token
      parameters:
        - &id {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200": *token
        "401": *unauthorized
        "403": *forbidden
        "404": &not_found {description: There is none in the caller's scope, content: *error}
        "414": *line_too_long
        "503": *unavailable
  /v1/approvals:
    get:
      summary: List approvals
      parameters:
        - *organization
        - {name: workspace, in: query, schema: {type: string}}
        - {name: run_id, in: query, schema: {type: string}}
        - {name: state, in: query, schema: &approval_state {enum: [open, spent, expired, withdrawn]}}
        - {name: after, in: query, description: The last id of the page before, schema: {type: string}}
        - *limit
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [approvals, next]
                properties:
                  approvals: {type: array, items: {$ref: "#/components/schemas/Approval"}}
                  next: &next {type: [string, "null"], description: The query string of the next page}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
    post:
      summary: Let the change that failed in a run through once
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ApprovalRequest"}
      responses:
        "201": &approval
          description: The approval
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Approval"}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "404": *not_found
        "409": {description: "The run or a finding cannot be approved, or is approved already", content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/approvals/{id}:
    delete:
      summary: Withdraw an approval
      parameters: [*id]
      responses:
        "200": *approval
        "401": *unauthorized
        "403": *forbidden
        "404": *not_found
        "414": *line_too_long
        "503": *unavailable
  /v1/approvals/{id}/run:
    post:
      summary: Have TFE queue the approved run again
      parameters: [*id]
      responses:
        "201":
          description: The new run
          content:
            application/json:
              schema: {type: object, required: [run_id], properties: {run_id: {type: string}}}
        "401": *unauthorized
        "403": *forbidden
        "404": *not_found
        "409": {description: No run was queued, content: *error}
        "414": *line_too_long
        "503": *unavailable
  /v1/audit:
    get:
      summary: Who did what. Filters ignore letter case, and * stands for anything
      parameters:
        - {name: actor, in: query, schema: {type: string}}
        - {name: action, in: query, schema: {type: string}}
        - *organization
        - {name: workspace, in: query, schema: {type: string}}
        - {name: token, in: query, description: "What a token did, and its creation and revocation. Its name or id", schema: {type: string}}
        - &since {name: since, in: query, description: "A day or a time, in UTC unless it has a zone, or how long ago, such as 7d", schema: {type: string}, example: "2026-03-02"}
        - &until {name: until, in: query, description: "Likewise. A day counts whole", schema: {type: string}, example: "2026-03-02"}
        - {name: after, in: query, description: The last id of the page before, schema: {type: integer, minimum: 0}}
        - *limit
        - {name: format, in: query, description: "jsonl exports all, oldest first", schema: {enum: [json, jsonl]}}
      responses:
        "200":
          description: Newest first
          content:
            application/json:
              schema:
                type: object
                required: [events, next]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  next: *next
            application/x-ndjson: {}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
  /v1/replays:
    post:
      summary: Judge kept runs under other rules. Nothing changes
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ReplayRequest"}
      responses:
        "200":
          description: JSON Lines. Each has `done` and `total`, but the last, which has `result` or `error`
          content: {application/x-ndjson: {}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "409": {description: The service keeps no plans, content: *error}
        "413": *too_large
        "414": *line_too_long
        "503": *unavailable
  /v1/revisions:
    get:
      summary: List the published configurations, newest first
      parameters:
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200":
          description: Where this replica takes its policies from, and the revisions
          content:
            application/json:
              schema:
                type: object
                required: [source, revisions, truncated]
                properties:
                  source: {enum: [published, folder, built-in]}
                  revisions: {type: array, items: {$ref: "#/components/schemas/Revision"}}
                  truncated: {type: boolean}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
    post:
      summary: Test a configuration and put it in force on every replica, or go back to an earlier one
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PublishRequest"}
      responses:
        "201":
          description: It is stored
          content: {application/json: {schema: {$ref: "#/components/schemas/Revision"}}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "404": {description: There is no such revision to go back to, content: *error}
        "409": {description: The service watches a folder, content: *error}
        "413": *too_large
        "414": *line_too_long
        "422": {description: "It does not load, or a test failed. Nothing changed", content: *error}
        "503": *unavailable
  /v1/runs:
    get:
      summary: List run tasks and pipelines' checks, newest first
      description: Filters match whole values in any letter case, and * stands for anything.
      parameters:
        - *organization
        - &workspace {name: workspace, in: query, schema: {type: string}}
        - &rule {name: rule, in: query, schema: {type: string}}
        - &status
          name: status
          in: query
          description: "`stopped` is a failure that held back an apply, `blocked` one that still does, and `advisory` one that would have; `unjudged` could not be judged"
          schema: {enum: ["", queued, running, passed, failed, blocked, stopped, advisory, unjudged]}
        - &words {name: q, in: query, description: "Words, each part of the organization, workspace, run id or a rule", schema: {type: string}}
        - &run_id_filter {name: run_id, in: query, schema: {type: string}}
        - &delivery
          name: delivery
          in: query
          description: "`undelivered` is any of the last three; `pending` is a verdict that is still being sent"
          schema: {enum: ["", delivered, pending, undelivered, refused, unreachable, undecryptable]}
        - &speculative_filter {name: speculative, in: query, schema: {type: boolean}}
        - *since
        - *until
        - {name: limit, in: query, description: The most rows, schema: {type: integer, minimum: 1, maximum: 1000, default: 50}}
        - &after {name: after, in: query, description: The last id of the page before, schema: {type: string}}
      responses:
        "200":
          description: A page of runs
          content:
            application/json:
              schema:
                type: object
                required: [runs, next]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  next: {type: [string, "null"], description: The query string of the next page}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
  /runs:
    get:
      summary: The same list as a page, with a search for who holds a name
      security: [apiToken: [], browser: []]
      parameters: [*organization, *workspace, *rule, *status, *words, *run_id_filter, *delivery, *speculative_filter, *since, *until, *after, {name: name, in: query, schema: {type: string}}]
      responses:
        "200": &page {description: The page, content: {text/html: {}}}
        "400": *bad_input
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
        "503": *unavailable
  /reports/{key}:
    get:
      summary: A run's report. The key, which TFE's Details link holds, is the credential.
      security: []
      parameters:
        - {name: key, in: path, required: true, schema: {type: string}}
      responses:
        "200": *page
        "404": {description: No such report, content: *error}
        "414": *line_too_long
        "503": *unavailable
  /docs/rules/{rule}.md:
    get:
      summary: The documentation of a built-in rule
      security: []
      parameters:
        - {name: rule, in: path, required: true, schema: {type: string}, example: name_collision}
      responses:
        "200": *page
        "404": {description: No such rule, content: *error}
        "414": *line_too_long
  /healthz:
    get:
      summary: The HTTP process is alive
      security: []
      responses:
        "200": &ok
          description: It is
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {const: ok}}}
        "414": *line_too_long
  /readyz:
    get:
      summary: OPA answers with the policies loaded, and the database takes writes
      security: []
      responses:
        "200": *ok
        "414": *line_too_long
        "503": *unavailable
  /metrics:
    get:
      summary: Prometheus metrics of all of this replica's processes
      responses:
        "200": {description: The metrics, content: {text/plain: {}}}
        "401": *unauthorized
        "403": *forbidden
        "414": *line_too_long
  /openapi.json:
    get:
      summary: This document
      security: []
      responses:
        "200": {description: OpenAPI 3.1, content: {application/json: {schema: {type: object}}}}
        "414": *line_too_long
components:
  securitySchemes:
    apiToken: {type: http, scheme: bearer, description: A named token or POLICYSVC_API_TOKEN}
    browser: {type: http, scheme: basic, description: Any user name with a token as the password}
  parameters:
    Limit:
      name: limit
      in: query
      description: The most rows
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
  responses:
    BadInput: {description: The request cannot be used, content: *error}
    Unauthorized: {description: The token or the signature is missing or wrong, content: *error}
    Forbidden: {description: The caller's role or scope does not allow it, content: *error}
    TooLarge: {description: The request is past a limit, content: *error}
    LineTooLong: {description: "The request line is over 4,094 bytes"}
    Unavailable: {description: "Overloaded, or OPA or the database is unavailable", content: *error}
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error:
          type: object
          required: [code, message]
          properties:
            code: {type: string}
            message: {type: string, description: The cause and the next step}
    RunTask:
      type: object
      required: [payload_version, stage, access_token, task_result_id, task_result_callback_url, run_id, organization_name, workspace_name]
      properties:
        payload_version: {const: 1}
        # Not an enum: a stage of the future gets a callback that explains itself, which a 400 cannot.
        stage: &name {type: string, minLength: 1, maxLength: 255, pattern: '^[^\u0000-\u001f\ud800-\udfff]*$'}
        access_token: {type: string, minLength: 1, not: {pattern: "[^!-~]"}}
        task_result_id: *name
        task_result_callback_url: {type: string}
        run_id: *name
        organization_name: *name
        workspace_name: *name
        plan_json_api_url: {type: [string, "null"]}
        configuration_version_download_url: {type: [string, "null"]}
        workspace_working_directory: {type: [string, "null"]}
        run_app_url: {type: [string, "null"]}
        simulated_facts: {description: "Sent by `simulate` in place of what TFE's API would say about the run"}
    Report:
      type: object
      required: [status, summary, findings, unchecked, warnings]
      properties:
        status: {enum: [passed, failed]}
        summary: {type: string}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
        unchecked:
          type: array
          items:
            type: object
            required: [address, reason]
            properties:
              address: {type: string, description: The first of `addresses`}
              addresses: {type: array, items: {type: string}, description: All that this cause left unchecked}
              reason: {type: string}
              rule: {type: [string, "null"], description: "The rule that could not judge it, where there is one"}
              rules: {type: array, items: {type: string}, description: Every rule that could not judge it}
        not_covered:
          type: array
          description: The resource types whose keys are not known, so that a clash among them would be missed
          items:
            type: object
            required: [type, count]
            properties: {type: {type: string}, count: {type: integer}}
        preflight:
          type: [object, "null"]
          description: Null if no provider was asked
          required: [asked, found, unanswered]
          properties: {asked: {type: integer}, found: {type: integer}, unanswered: {type: integer}}
        warnings: {type: array, items: {type: string}}
        resource_count: {type: integer}
        revision: {type: string}
        commit: {type: [string, "null"], description: The commit that the configuration was published from}
        report_url: {type: [string, "null"], description: "The report's page, for a pipeline's run"}
        how_to_ask: {type: [string, "null"], description: "How to get an approval, if one would let the run through"}
    Finding:
      type: object
      required: [rule, level, waived, addresses, message, fix, location]
      properties:
        id: {type: string, description: "The same for the same fault in any run of a workspace, whatever the wording"}
        rule: {type: string}
        level: {enum: [advisory, soft-mandatory, hard-mandatory]}
        waived: {type: boolean}
        addresses: {type: array, items: {type: string}}
        message: {type: string}
        fix: {type: string}
        evidence: {type: array, items: {type: string}}
        source_line: {type: [string, "null"]}
        docs: {type: [string, "null"]}
        name: {type: [string, "null"], description: "The contested name, in findings about names"}
        new: {type: boolean, description: This plan brings it in}
        unknown: {type: boolean, description: "The rule could not judge, since a value that it needs is not known"}
        approval:
          type: [object, "null"]
          required: [id, approved_by, reason, approved_at]
          properties: {id: {type: string}, approved_by: {type: string}, reason: {type: string}, approved_at: {type: string}}
        waivers:
          type: array
          items:
            type: object
            properties: {reason: {type: string}, owner: {type: string}, expires: {type: string, format: date}}
        location: &location
          type: [object, "null"]
          required: [file, line]
          properties: {file: {type: string}, line: {type: integer}}
        cause: {type: string, description: Shared by findings that one edit would remove}
        fix_location: *location
        patch: {type: [string, "null"], description: "That edit as a unified diff, from the top of the source"}
    Run:
      type: object
      required: [id, organization, workspace, run_id, run_url, stage, status, error, delivery, created_at, rules, report_url]
      additionalProperties: false
      properties:
        id: {type: string, description: "TFE's task_result_id, or the service's id for a pipeline's check"}
        kind: {enum: [run_task, pipeline]}
        speculative: {type: [boolean, "null"]}
        workspace_id: {type: [string, "null"]}
        created_by: {type: [string, "null"], description: Who started it}
        recorded_by: {type: [string, "null"], description: The token that sent a pipeline's run}
        run_status: {type: [string, "null"], description: "How a pipeline's run ended, in TFE's words"}
        organization: {type: string}
        workspace: {type: string}
        run_id: {type: string}
        run_url: {type: [string, "null"]}
        stage: {type: string}
        status: {enum: [queued, running, passed, failed]}
        error: {type: [string, "null"], description: Why it could not be judged}
        advisory: {type: boolean, description: Its run task is advisory and stops nothing}
        delivery: {enum: [delivered, refused, unreachable, undecryptable, null], description: How the callback ended}
        created_at: {type: string, format: date-time}
        rules: {type: array, items: {type: string}, description: The rules that had findings}
        blocking_rules: {type: array, items: {type: string}, description: Those that block}
        report_url: {type: string}
    LedgerEntry:
      type: object
      required: [organization, workspace, workspace_id, name, type, address, run_id, account, region, expires_at, state]
      properties:
        organization: {type: string}
        workspace: {type: string}
        workspace_id: {type: string}
        name: {type: string}
        type: {type: string}
        address: {type: string}
        run_id: {type: string}
        account: {type: [string, "null"]}
        region: {type: [string, "null"]}
        expires_at: {type: [string, "null"]}
        state: {enum: [held, reserved, destroying, forgetting, deleted, lapsed]}
        probably_gone: {type: boolean, description: "Its workspace no longer shows it, and nothing proves that it is gone"}
        unique_across: {type: array, items: {enum: [account, region]}, description: "Null because the claim covers all of them, not because it is unknown"}
        exact: {type: boolean, description: It is the whole name that was asked for}
        seen_at: {type: [string, "null"], description: "When its run began, or when the state that showed it was written"}
    ReleaseRequest:
      type: object
      description: Give name, workspace (its name or id) or both. A workspace alone loses all that it holds, and with address the names of that resource.
      required: [organization, reason]
      additionalProperties: false
      properties:
        probably_gone: {type: boolean, description: Release only the names that are marked so. Name and workspace are then optional}
        organization: &text {title: 'text of 1 to 1,000 characters', type: string, pattern: '\S', maxLength: 1000}
        reason: *text
        name: *text
        workspace: *text
        type: *text
        address: *text
        released_by: *text
    Release:
      type: object
      required: [id, entries, released_at, organization, workspace, reason, name, released_by]
      properties:
        id: {type: integer}
        entries: {type: integer}
        released_at: {type: string}
        organization: {type: string}
        workspace: {type: string}
        reason: {type: string}
        name: {type: [string, "null"]}
        released_by: {type: [string, "null"]}
    RenameRequest:
      type: object
      required: [old, new]
      additionalProperties: false
      properties: {old: *text, new: *text}
    SyncRequest:
      type: object
      required: [organization]
      additionalProperties: false
      properties: {organization: *text}
    Sync:
      type: object
      required: [id, organization, status, total, done, downloaded, created_at, ended_at, error, found]
      properties:
        id: {type: integer}
        organization: {type: string}
        status: {enum: [queued, running, finished, failed]}
        total: {type: [integer, "null"], description: "How many workspaces TFE lists, once it has said"}
        done: {type: integer}
        downloaded: {type: integer, description: How many states were read}
        created_at: {type: string}
        ended_at: {type: [string, "null"]}
        error: {type: [string, "null"]}
        found:
          type: [object, "null"]
          required: [known, names, freed, unreadable, shared_count, shared, notes]
          properties:
            known: {type: integer, description: Workspaces whose names the ledger has}
            names: {type: integer}
            freed: {type: array, items: {type: string}, description: Workspaces whose state freed a name}
            gone: {type: array, items: {type: string}, description: Workspaces that TFE no longer shows}
            unreadable:
              type: array
              items: {type: object, properties: {workspace: {type: string}, reason: {type: string}}}
            shared_count: {type: integer}
            shared:
              type: array
              description: The first 1,000 names that several workspaces manage
              items:
                type: object
                properties:
                  name: {type: [string, "null"]}
                  type: {type: string}
                  holders:
                    type: array
                    items: {type: object, properties: {workspace: {type: string}, address: {type: string}}}
            notes: *texts
    TokenRequest:
      type: object
      required: [name, role]
      additionalProperties: false
      properties:
        name: {title: text of 1 to 100 characters, type: string, pattern: '\S', maxLength: 100}
        role: &role {title: "checker, viewer, approver, replayer, publisher or admin", enum: [checker, viewer, approver, replayer, publisher, admin]}
        organizations: &patterns
          title: a list of one or more names, in which * stands for anything
          type: array
          minItems: 1
          maxItems: 200
          items: {title: a list of names without an empty one, type: string, pattern: '\S', maxLength: 255}
        workspaces: *patterns
        projects: *patterns
        tags: *patterns
        expires: &expires {title: "a duration such as 30d, a day or a time", type: [string, "null"], maxLength: 100}
    Token:
      type: object
      required: [id, name, role, state, organizations, workspaces, projects, tags, created_by, created_at, expires_at]
      properties:
        id: {type: string}
        token: {type: string}
        name: {type: string}
        role: *role
        state: {enum: [active, expired, revoked]}
        organizations: *texts
        workspaces: *texts
        projects: *texts
        tags: *texts
        created_by: {type: string}
        created_at: {type: string}
        expires_at: {type: [string, "null"]}
        last_used_at: {type: [string, "null"], description: Up to five minutes behind}
    ApprovalRequest:
      type: object
      description: Organization and workspace are needed if several workspaces have a run with this id.
      required: [run_id, reason]
      additionalProperties: false
      properties:
        run_id: *text
        reason: *text
        findings: {title: "a list of one or more findings' ids", type: array, minItems: 1, items: {type: string}}
        expires: *expires
        organization: *text
        workspace: *text
    Approval:
      type: object
      required: [id, state, organization, workspace, run_id, reason, approved_by, created_at, expires_at, findings]
      properties:
        id: {type: string}
        state: *approval_state
        organization: {type: string}
        workspace: {type: string}
        run_id: {type: string, description: The run that failed}
        report_url: {type: [string, "null"]}
        reason: {type: string}
        approved_by: {type: string}
        created_at: {type: string}
        expires_at: {type: string}
        spent_by: {type: [string, "null"], description: The run that passed with it}
        spent_at: {type: [string, "null"]}
        withdrawn_by: {type: [string, "null"]}
        withdrawn_at: {type: [string, "null"]}
        can_queue_run: {type: boolean}
        queued_run: {type: [string, "null"], description: The run that was queued in TFE for it}
        findings:
          type: array
          items:
            type: object
            properties: {id: {type: string}, rule: {type: string}, addresses: *texts, message: {type: string}}
    Event:
      type: object
      required: [id, at, actor, actor_kind, action, organization, workspace, details]
      properties:
        id: {type: integer}
        at: {type: string}
        actor: {type: string}
        actor_kind: {enum: [person, token, api_token, local, service, unverified]}
        action: {type: string}
        organization: {type: [string, "null"]}
        workspace: {type: [string, "null"]}
        details: {type: object}
    Revision:
      type: object
      required: [id, number, commit, published_by, published_at, in_force]
      properties:
        id: {type: string, description: The hash that reports give as their revision}
        number: {type: integer, description: Counts publications}
        commit: {type: [string, "null"]}
        published_by: {type: string}
        published_at: {type: string}
        in_force: {type: boolean}
        tests_passed: {type: integer, description: This and the rest are only in the answer to publishing}
        dropped_rules: {type: array, items: {type: string}}
        rules_turned_off: {type: array, items: {type: string}}
        warnings: {type: array, items: {type: string}}
    PublishRequest:
      type: object
      description: Give config and files, or else revision
      additionalProperties: false
      properties:
        config: &config_path {title: the path of policysvc.hcl among the files, type: string}
        files: &config_files
          title: an object of at most 20,000 texts, by path
          type: object
          maxProperties: 20000
          additionalProperties: {type: string}
        commit: &commit {title: "at most 100 letters, digits and . _ + / -", type: string, pattern: "^[A-Za-z0-9._+/-]{1,100}(?![\\s\\S])"}
        revision: *commit
        stage: {title: true or false, type: boolean, default: false, description: Store it although this replica watches a folder}
    ReplayRequest:
      type: object
      required: [config, files]
      additionalProperties: false
      properties:
        config: *config_path
        files: *config_files
        since: {title: "a duration such as 30d, or a day", type: string, maxLength: 100, default: 30d}
        latest: {title: true or false, type: boolean, default: false}
