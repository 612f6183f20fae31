module peapod.dev/sdk

go 1.24
