argument_specs:
  settings:
    short_description: Backups and alerts
    options:
      backup_every: {type: str, default: 6h, description: "How often a backup is made and proved, from 10m to 7d."}
      backup_keep:
        type: dict
        default: {}
        description: Which backups stay. One that any of these keeps is kept.
        options:
          last: {type: int, default: 8, description: The newest.}
          daily: {type: int, default: 7, description: The last of each of so many days.}
          weekly: {type: int, default: 4, description: Likewise.}
          monthly: {type: int, default: 12, description: Likewise.}
          yearly: {type: int, default: 10, description: Likewise.}
      backup_copies:
        type: list
        elements: str
        default: []
        description: Other restic repositories to copy each backup to, like sftp:me@nas:/hermes, s3:HOST/BUCKET or /mnt/nas/hermes.
      backup_secrets:
        type: list
        elements: str
        default: []
        description: The variables that restic needs for those, like AWS_SECRET_ACCESS_KEY, or BACKUP_SSH_KEY for sftp.
      watchdog_patience: {type: str, default: 2m, description: How long a check may fail before you are told.}
