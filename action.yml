name: agentconformance gate
description: Say whether a codex upgrade breaks your harness, on the real binaries, with no API key and no spend.
branding:
  icon: check-circle
  color: green

inputs:
  from:
    description: The codex release in use, as a version or the path of a binary.
    required: true
  to:
    description: The new release, as a version, the path of a binary, or `latest`.
    required: true
  config:
    description: The config file. By default the nearest one; with none, no harness is run.
    default: ""
  source:
    description: Folders of the harness's code, one a line, in which to look for what the new release has lost.
    default: ""
  unused:
    description: Lost names that do not matter, one a line.
    default: ""
  tests:
    description: A shell command that runs the team's own tests. It is run on both releases.
    default: ""
  thorough:
    description: With `true`, every scenario runs on both binaries.
    default: "false"
  strict:
    description: With `true`, a newly broken "should" fails the gate too.
    default: "false"
  working-directory:
    description: The folder to run in.
    default: "."
  python-version:
    description: The Python that runs the kit. The job's own Python stays as it is.
    default: "3.12"

outputs:
  exit-code:
    description: 0 if nothing breaks, 1 if the upgrade breaks the harness, 2 if the gate could not tell.
    value: ${{ steps.gate.outputs.exit-code }}
  markdown:
    description: The path of the findings as Markdown. Empty if the gate stopped before it had any.
    value: ${{ steps.gate.outputs.markdown }}
  json:
    description: The path of the findings as JSON. Empty if the gate stopped before it had any.
    value: ${{ steps.gate.outputs.json }}
  html:
    description: The path of the findings as one HTML page. Empty if the gate stopped before it had any.
    value: ${{ steps.gate.outputs.html }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install the kit
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/agentconformance"
        "$RUNNER_TEMP/agentconformance/bin/python" -m pip install --quiet "$GITHUB_ACTION_PATH"

    # Inputs go through the environment, so that the shell never takes them for code.
    - id: gate
      name: Compare the releases
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        FROM: ${{ inputs.from }}
        TO: ${{ inputs.to }}
        CONFIG: ${{ inputs.config }}
        SOURCE: ${{ inputs.source }}
        UNUSED: ${{ inputs.unused }}
        TESTS: ${{ inputs.tests }}
        THOROUGH: ${{ inputs.thorough }}
        STRICT: ${{ inputs.strict }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/gate.XXXXXX")
        flags=("--from=$FROM" "--to=$TO")
        for format in markdown json html; do flags+=("--$format=$out/gate.$format"); done
        while read -r line; do if [ -n "$line" ]; then flags+=("--source=$line"); fi; done <<< "$SOURCE"
        while read -r line; do if [ -n "$line" ]; then flags+=("--unused=$line"); fi; done <<< "$UNUSED"
        if [ -n "$TESTS" ]; then flags+=("--tests=$TESTS"); fi
        if [ "$THOROUGH" = true ]; then flags+=(--thorough); fi
        if [ -n "$CONFIG" ]; then flags+=("--config=$CONFIG"); fi
        if [ "$STRICT" = true ]; then flags+=(--strict); fi
        code=0
        "$RUNNER_TEMP/agentconformance/bin/agentconformance" gate "${flags[@]}" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        for format in markdown json html; do
          if [ -f "$out/gate.$format" ]; then echo "$format=$out/gate.$format" >> "$GITHUB_OUTPUT"; fi
        done
        exit "$code"
