# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: the first unknown call, whose series starts at 1
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="toolrail", tool="refund", status="unknown"}', values: _x10 1x100}
      - {series: 'toolrail_tool_calls_created{job="toolrail", tool="refund", status="unknown"}', values: _x10 590x100}
    alert_rule_test:
      - {alertname: ToolrailUnknownCall, eval_time: 9m}
      - alertname: ToolrailUnknownCall
        eval_time: 10m
        exp_alerts: &unknown
          - exp_labels: {job: toolrail, tool: refund, severity: critical}
            exp_annotations:
              summary: A call of refund may or may not have taken effect. Check, and settle it.
      - {alertname: ToolrailUnknownCall, eval_time: 75m}

  - name: the first and a later unknown call, without _created
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="toolrail", tool="refund", status="unknown"}', values: _x10 1x89 2x9}
    alert_rule_test:
      - {alertname: ToolrailUnknownCall, eval_time: 10m, exp_alerts: *unknown}
      - {alertname: ToolrailUnknownCall, eval_time: 99m}
      - {alertname: ToolrailUnknownCall, eval_time: 100m, exp_alerts: *unknown}

  - name: one unknown call before a restart and one after it, and then the process is gone
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="toolrail", tool="refund", status="unknown"}', values: 1x99 stale 1 stale}
      - {series: 'toolrail_tool_calls_created{job="toolrail", tool="refund", status="unknown"}', values: 0x99 stale 6050 stale}
    alert_rule_test:
      - {alertname: ToolrailUnknownCall, eval_time: 100m}
      - {alertname: ToolrailUnknownCall, eval_time: 120m, exp_alerts: *unknown}

  - name: a gap in scraping does not make an old unknown call new
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="toolrail", tool="refund", status="unknown"}', values: 1x9 stale _x99 1x9}
      - {series: 'toolrail_tool_calls_created{job="toolrail", tool="refund", status="unknown"}', values: 0x9 stale _x99 0x9}
    alert_rule_test:
      - {alertname: ToolrailUnknownCall, eval_time: 115m}

  - name: a replica is down, and then there is none at all
    interval: 1m
    input_series:
      - {series: 'up{job="toolrail", instance="a:8000"}', values: 1x4 0x4 stale}
    alert_rule_test:
      - {alertname: ToolrailDown, eval_time: 6m}
      - alertname: ToolrailDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {job: toolrail, instance: "a:8000", severity: critical}
            exp_annotations: {summary: "a:8000 cannot be scraped."}
      - alertname: ToolrailDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: toolrail cannot be scraped.}

  - name: server errors, but not refused requests
    interval: 1m
    input_series:
      - {series: 'toolrail_http_responses_total{job="a", status="200"}', values: 0+90x20}
      - {series: 'toolrail_http_responses_total{job="a", status="503"}', values: 0+10x20}
      - {series: 'toolrail_http_responses_total{job="b", status="429"}', values: 0+90x20}
    alert_rule_test:
      - alertname: ToolrailServerErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, severity: critical}
            exp_annotations:
              summary: 10% of responses are 5xx. Is the store down, or the service full?

  - name: a breaker that keeps probing, but not one that closes again
    interval: 1m
    input_series:
      - {series: 'toolrail_breaker_state{job="a", kind="tool", name="stock"}', values: 0 2 1 2 1}
      - {series: 'toolrail_breaker_state{job="a", kind="model", name="small"}', values: 0 2 0 2 0}
    alert_rule_test:
      - alertname: ToolrailBreakerOpen
        eval_time: 3m
        exp_alerts:
          - exp_labels: {job: a, kind: tool, name: stock, severity: warning}
            exp_annotations: {summary: The breaker of the tool stock is open.}

  - name: a tool that times out, but not one that says no, nor one that is hardly used
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="a", tool="stock", status="ok"}', values: 0+30x20}
      - {series: 'toolrail_tool_calls_total{job="a", tool="stock", status="error", error_type="timeout"}', values: 0+10x20}
      - {series: 'toolrail_tool_calls_total{job="a", tool="order", status="error", error_type="tool_error"}', values: 0+10x20}
      - {series: 'toolrail_tool_calls_total{job="a", tool="rare", status="error", error_type="timeout"}', values: 0+0.5x20}
    alert_rule_test:
      - alertname: ToolrailToolFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, tool: stock, severity: warning}
            exp_annotations: {summary: 25% of the calls of stock fail.}

  - name: a model that has never answered
    interval: 1m
    input_series:
      - {series: 'toolrail_model_requests_total{job="a", model="large", outcome="auth"}', values: 1+10x20}
      - {series: 'toolrail_model_requests_total{job="a", model="small", outcome="ok"}', values: 1+99x20}
      - {series: 'toolrail_model_requests_total{job="a", model="small", outcome="timeout"}', values: 1+2x20}
    alert_rule_test:
      - alertname: ToolrailModelFailing
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, model: large, severity: warning}
            exp_annotations: {summary: 100% of the requests to large fail.}

  - name: many invalid calls, but not a few
    interval: 1m
    input_series:
      - {series: 'toolrail_tool_calls_total{job="a"}', values: 0+20x40}
      - {series: 'toolrail_validation_failures_total{job="a"}', values: 0+10x40}
      - {series: 'toolrail_tool_calls_total{job="b"}', values: 0+20x40}
      - {series: 'toolrail_validation_failures_total{job="b"}', values: 0+1x40}
    alert_rule_test:
      - alertname: ToolrailInvalidCalls
        eval_time: 35m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: 50% of calls are invalid. Has a schema, a prompt or the model changed?

  - name: five seconds is slow for a rule, but not for the model
    interval: 1m
    input_series:
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="fast", le="2.5"}', values: 0x20}
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="fast", le="5.0"}', values: 0+10x20}
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="fast", le="+Inf"}', values: 0+10x20}
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="smart", le="2.5"}', values: 0x20}
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="smart", le="5.0"}', values: 0+10x20}
      - {series: 'toolrail_run_duration_seconds_bucket{job="a", path="smart", le="+Inf"}', values: 0+10x20}
    alert_rule_test:
      - alertname: ToolrailSlowRuns
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: a, path: fast, severity: warning}
            exp_annotations: {summary: One fast run in twenty takes over 4.875s.}

  - name: the first rule file that is refused
    interval: 1m
    input_series:
      - {series: 'toolrail_rule_reloads_total{job="a", outcome="rejected"}', values: _x10 1x100}
      - {series: 'toolrail_rule_reloads_created{job="a", outcome="rejected"}', values: _x10 590x100}
    alert_rule_test:
      - alertname: ToolrailRulesRejected
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: a, severity: warning}
            exp_annotations:
              summary: A changed rule file was refused. The old rules hold, but a restart would fail.
      - {alertname: ToolrailRulesRejected, eval_time: 75m}

  - name: one replica demotes the router, until it is learned again
    interval: 1m
    input_series:
      - {series: 'toolrail_rule_demoted{job="a", instance="1", rule="learned-router"}', values: 0x5 1x10 0x10}
      - {series: 'toolrail_rule_demoted{job="a", instance="2", rule="learned-router"}', values: 0x30}
    alert_rule_test:
      - {alertname: ToolrailRuleDemoted, eval_time: 4m}
      - alertname: ToolrailRuleDemoted
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: a, rule: learned-router, severity: warning}
            exp_annotations:
              summary: learned-router fell below its agreement with the model, and is back in shadow. Learn again.
      - {alertname: ToolrailRuleDemoted, eval_time: 20m}
