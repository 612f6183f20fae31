module traps

go 1.24

require peapod.dev/sdk v0.0.0

replace peapod.dev/sdk => ../../../../plugin-sdk/go
