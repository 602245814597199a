# A counter's series appears with its first event, already at 1, and `increase` sees no rise in
# that. So a rule about single events also reads the series' `_created` time, which also tells
# a 1 before a restart from a 1 after it.
groups:
  - name: toolrail
    rules:
      - alert: ToolrailUnknownCall
        # The last clause is for a pipeline that drops `_created`.
        expr: |
          count by (job, tool) (
            increase(toolrail_tool_calls_total{status="unknown"}[1h]) > 0
            or time() - last_over_time(toolrail_tool_calls_created{status="unknown"}[1h]) < 3600
            or (
              last_over_time(toolrail_tool_calls_total{status="unknown"}[1h])
              unless last_over_time(toolrail_tool_calls_total{status="unknown"}[1d] offset 1h)
              unless last_over_time(toolrail_tool_calls_created{status="unknown"}[1h])
            )
          )
        labels: {severity: critical}
        annotations:
          summary: A call of {{ $labels.tool }} may or may not have taken effect. Check, and settle it.

      - alert: ToolrailDown
        expr: up{job=~".*toolrail.*"} == 0 or absent(up{job=~".*toolrail.*"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: '{{ or $labels.instance "toolrail" }} cannot be scraped.'

      - alert: ToolrailServerErrors
        expr: |
          sum by (job) (rate(toolrail_http_responses_total{status=~"5.."}[5m]))
            / sum by (job) (rate(toolrail_http_responses_total[5m])) > 0.05
          and sum by (job) (increase(toolrail_http_responses_total{status=~"5.."}[5m])) >= 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of responses are 5xx. Is the store down, or the service full?"

      - alert: ToolrailBreakerOpen
        # Half open counts too, or each probe would start the wait again.
        expr: max by (job, kind, name) (toolrail_breaker_state) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The breaker of the {{ $labels.kind }} {{ $labels.name }} is open.

      - alert: ToolrailToolFailing
        # A `ToolError`, such as "no such order", is a healthy tool's answer.
        expr: |
          sum by (job, tool) (rate(toolrail_tool_calls_total{status="error", error_type!="tool_error"}[5m]))
            / sum by (job, tool) (rate(toolrail_tool_calls_total{status=~"ok|error|unknown"}[5m])) > 0.1
          and sum by (job, tool) (increase(toolrail_tool_calls_total{status="error", error_type!="tool_error"}[5m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls of {{ $labels.tool }} fail."

      - alert: ToolrailModelFailing
        expr: |
          sum by (job, model) (rate(toolrail_model_requests_total{outcome!="ok"}[5m]))
            / sum by (job, model) (rate(toolrail_model_requests_total[5m])) > 0.1
          and sum by (job, model) (increase(toolrail_model_requests_total{outcome!="ok"}[5m])) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests to {{ $labels.model }} fail."

      - alert: ToolrailInvalidCalls
        expr: |
          sum by (job) (rate(toolrail_validation_failures_total[15m]))
            / sum by (job) (rate(toolrail_tool_calls_total[15m])) > 0.2
          and sum by (job) (increase(toolrail_validation_failures_total[15m])) >= 10
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of calls are invalid. Has a schema, a prompt or the model changed?"

      - alert: ToolrailSlowRuns
        expr: |
          histogram_quantile(0.95, sum by (job, path, le) (rate(toolrail_run_duration_seconds_bucket{path="fast"}[5m]))) > 2.5
          or histogram_quantile(0.95, sum by (job, path, le) (rate(toolrail_run_duration_seconds_bucket{path="smart"}[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One {{ $labels.path }} run in twenty takes over {{ $value | humanizeDuration }}.

      - alert: ToolrailRuleDemoted
        expr: max by (job, rule) (toolrail_rule_demoted) == 1
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.rule }} fell below its agreement with the model, and is back in shadow. Learn again."

      - alert: ToolrailRulesRejected
        expr: |
          count by (job) (
            increase(toolrail_rule_reloads_total{outcome="rejected"}[1h]) > 0
            or time() - last_over_time(toolrail_rule_reloads_created{outcome="rejected"}[1h]) < 3600
          )
        labels: {severity: warning}
        annotations:
          summary: A changed rule file was refused. The old rules hold, but a restart would fail.
