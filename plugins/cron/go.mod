module cron

go 1.24

require (
	github.com/robfig/cron/v3 v3.0.1
	peapod.dev/sdk v0.0.0
)

replace peapod.dev/sdk => ../../plugin-sdk/go
