# Prometheus alerting rules for a scrape job named shuzha.
groups:
  - name: shuzha
    rules:
      - alert: ShuzhaDown
        expr: up{job="shuzha"} == 0 or shuzha_database_up == 0
        for: 1m
      - alert: ShuzhaErrors
        expr: sum(rate(shuzha_requests_total{status=~"5.."}[5m])) / sum(rate(shuzha_requests_total[5m])) > 0.01
        for: 5m
      - alert: ShuzhaProcessSilent
        expr: time() - max by (role) (shuzha_last_seen_timestamp_seconds) > 120
        for: 2m
      - alert: ShuzhaJobsWait
        expr: max(shuzha_job_wait_seconds) > 3600
      - alert: ShuzhaJobFailed
        expr: max(shuzha_jobs_failed) > 0
      - alert: ShuzhaDeadlineOverrun
        expr: max(shuzha_deadline_overruns) > 0
      - alert: ShuzhaLogUnsealed
        expr: max(shuzha_audit_unsealed_seconds) > 600
      - alert: ShuzhaBackupOld
        expr: time() - max(shuzha_backup_timestamp_seconds) > 26 * 3600
