name: etio
description: Finds the commit and the lines that broke the tests, and confirms them by running the tests
branding:
  icon: search
  color: red

inputs:
  command:
    description: The test command, as in the step that failed
    required: true
  junit:
    description: The JUnit XML of that step, or a directory of it. etio then records only the failing tests and their neighbours.
    default: ""
  budget:
    description: The time after which etio stops with what it knows
    default: 10m
  options:
    description: Further options of `etio why`, such as `--setup 'pip install -e .'`
    default: ""
  working-directory:
    description: The directory in which the test command runs
    default: .
  comment:
    description: "`true` keeps one comment on the pull request up to date. It needs the permission `pull-requests: write`."
    default: "false"
  code-scanning:
    description: "`true` uploads the answer as alerts. It needs `security-events: write`, and in a private repository `actions: read`."
    default: "false"
  depth:
    description: How many commits to fetch if the checkout is shallow
    default: "2000"
  name:
    description: Tells this job's comment, alerts and artifact from those of other jobs
    default: ${{ github.workflow }}-${{ github.job }}-${{ strategy.job-index }}
  status:
    description: "`success` if the tests passed. etio then does not run, and earlier alerts and comments are closed."
    default: ${{ job.status }}
  binary:
    description: The path of an etio to use, in place of the one that belongs to this version of the action
    default: ""
  token:
    description: For the history, the comment and the alerts. The action does not pass it to the tests.
    default: ${{ github.token }}

outputs:
  verdict:
    description: The verdict on the first failure, such as `confirmed`. Empty if no test failed.
    value: ${{ steps.explain.outputs.verdict }}
  commit:
    description: The commit that broke the first failure, if one was confirmed
    value: ${{ steps.explain.outputs.commit }}
  result:
    description: The path of the whole result, as JSON
    value: ${{ steps.explain.outputs.result }}

runs:
  using: composite
  steps:
    # The action's own repository and ref are only known before it uses another action.
    - id: version
      if: inputs.status == 'failure' && inputs.binary == ''
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/version.sh"'
      env:
        ETIO_ACTION_REPOSITORY: ${{ github.action_repository }}
        ETIO_ACTION_REF: ${{ github.action_ref }}

    # actions/cache itself saves nothing in a job that has failed.
    - id: restore
      if: steps.version.outcome == 'success'
      uses: actions/cache/restore@v4
      with:
        key: ${{ steps.version.outputs.key }}
        path: ${{ steps.version.outputs.directory }}
    - id: install
      if: steps.version.outcome == 'success' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/install.sh"'
      env:
        ETIO_ACTION_ARCHIVE: ${{ steps.version.outputs.archive }}
        ETIO_ACTION_DIRECTORY: ${{ steps.version.outputs.directory }}
    - if: steps.install.outputs.built == 'true'
      uses: actions/cache/save@v4
      with:
        key: ${{ steps.version.outputs.key }}
        path: ${{ steps.version.outputs.directory }}

    - if: inputs.status == 'failure'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/action/prepare.sh"'
      env:
        ETIO_ACTION_DEPTH: ${{ inputs.depth }}
        ETIO_ACTION_TOKEN: ${{ inputs.token }}

    - id: explain
      if: inputs.status == 'failure' || inputs.status == 'success'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: '"$GITHUB_ACTION_PATH/action/explain.sh"'
      env:
        ETIO_ACTION_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        ETIO_ACTION_BINARY: ${{ inputs.binary || format('{0}/bin/etio', steps.version.outputs.directory) }}
        ETIO_ACTION_BUDGET: ${{ inputs.budget }}
        ETIO_ACTION_COMMAND: ${{ inputs.command }}
        ETIO_ACTION_JUNIT: ${{ inputs.junit }}
        ETIO_ACTION_NAME: ${{ inputs.name }}
        ETIO_ACTION_OPTIONS: ${{ inputs.options }}
        ETIO_ACTION_STATUS: ${{ inputs.status }}

    - if: steps.explain.outputs.result != ''
      # A full storage must not cost the comment and the alerts.
      continue-on-error: true
      uses: actions/upload-artifact@v4
      with:
        name: etio-${{ steps.explain.outputs.name }}
        path: |
          ${{ steps.explain.outputs.directory }}/why.html
          ${{ steps.explain.outputs.directory }}/why.json
        overwrite: true
    - if: inputs.comment == 'true' && github.event.pull_request && steps.explain.outcome == 'success'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action/comment.sh"'
      env:
        ETIO_ACTION_DIRECTORY: ${{ steps.explain.outputs.directory }}
        ETIO_ACTION_NAME: ${{ steps.explain.outputs.name }}
        ETIO_ACTION_PULL_REQUEST: ${{ github.event.pull_request.number }}
        ETIO_ACTION_TOKEN: ${{ inputs.token }}
    - if: inputs.code-scanning == 'true' && steps.explain.outcome == 'success'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.explain.outputs.directory }}/why.sarif
        token: ${{ inputs.token }}
