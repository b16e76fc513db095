name: mcp-caliper
description: Check an MCP server or client against the specification, with annotations and a job summary.

inputs:
  args:
    description: >-
      The command and its arguments, such as `server --strict -- node server.js`. Quotes group words;
      nothing else is interpreted.
    required: true
  out:
    description: The folder for the JSON, JUnit, Markdown and HTML reports and the badges.
    default: mcp-caliper-report
  working-directory:
    description: Where to run.
    default: .

outputs:
  status:
    description: 0 if nothing failed, 1 if something failed, 2 if there is no verdict.
    value: ${{ steps.check.outputs.status }}

runs:
  using: composite
  steps:
    - name: Download the binary
      id: release
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        REPOSITORY: ${{ github.server_url }}/${{ github.action_repository }}
        REF: ${{ github.action_ref }}
      run: bash .github/action/download "$REPOSITORY" "$REF" "$RUNNER_TEMP/mcp-caliper/bin"
    # A binary that was built on one image may not start on another, or in a job's container.
    - name: Identify the sources and the system
      id: sources
      if: steps.release.outputs.found != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        sources=$(find Cargo.* src harness suites reports -type f -exec git hash-object {} + | sort)
        system=$(cat /etc/os-release 2>/dev/null || uname -r)
        echo "key=${ImageOS:-}-$(git hash-object --stdin <<< "$sources $system")" >> "$GITHUB_OUTPUT"
    - name: Restore the binary
      id: cache
      if: steps.release.outputs.found != 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/mcp-caliper
        key: mcp-caliper-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.key }}
    - name: Build the binary
      id: build
      if: steps.release.outputs.found != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --force --path . --root "$RUNNER_TEMP/mcp-caliper"
    # Saved here rather than after the job, which a failed check would prevent.
    - name: Save the binary
      if: steps.build.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/mcp-caliper
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - name: Check
      id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CALIPER_ARGS: ${{ inputs.args }}
        CALIPER_OUT: ${{ inputs.out }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/check" "$RUNNER_TEMP/mcp-caliper/bin/mcp-caliper"
