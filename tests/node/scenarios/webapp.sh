# shellcheck shell=bash
# The webapp plugin migrates PostgreSQL once for each version, and backs it up before the WebApp goes.

sql() { kubectl exec db -- psql --no-align --tuples-only --quiet --command "$@"; }
migrations() { sql 'select pod from migrations' "$@" | sed 's/-[^-]*$//'; }
roll_out() {
  kubectl patch webapp shop --type merge --patch "{\"spec\": {\"version\": \"$1\"}}" >/dev/null
  await "$1 is rolled out" "$1" query .status.version webapp shop
}

load_image postgresql
for version in v1 v2; do ctr images tag localhost/postgresql:test localhost/shop:$version >/dev/null; done
install -d -o 999 "$NODE/backups"
kubectl apply --filename - >/dev/null <<YAML
apiVersion: v1
kind: Pod
metadata: {name: db, labels: {app: db}}
spec:
  containers:
    - name: postgres
      image: localhost/postgresql:test
      command: [sh, -ec, "initdb --no-sync; echo host all all samenet trust >>\$PGDATA/pg_hba.conf; exec postgres -h '*'"]
      env: [{name: PGDATA, value: /tmp/data}]
      readinessProbe: {tcpSocket: {port: 5432}, periodSeconds: 1}
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {selector: {app: db}, ports: [{port: 5432}]}
YAML
install_peapod --set replicas=1
add_plugin webapp
await "the database answers through its Service" 1 sql "select 1" --host db

kubectl apply --filename - >/dev/null <<YAML
apiVersion: examples.peapod.dev/v1
kind: WebApp
metadata: {name: shop}
spec:
  image: localhost/shop
  version: v1
  migrate: [shop, migrate]
  backup: [shop, backup]
  env: {PGHOST: db}
  podOverride:
    containers: [{name: app, volumeMounts: [{name: backups, mountPath: /backups}]}]
    volumes: [{name: backups, hostPath: {path: $NODE/backups}}]
YAML
await "v1 is rolled out" v1 query .status.version webapp shop
expect "it migrated once" shop-migrate-v1 migrations
await "it started after its migration" "migrations: 1" fetch http://shop.default.svc.cluster.local

roll_out v2
await "it started after its migration" "migrations: 2" fetch http://shop.default.svc.cluster.local
await "the finished Jobs are gone" 0 query '.items | length' jobs
kubectl delete pods "${HOSTS[@]}" >/dev/null
roll_out v1
both=$'shop-migrate-v1\nshop-migrate-v2'
expect "neither a new host nor a rollback migrated again" "$both" migrations

kubectl delete webapp shop --wait=false >/dev/null
await "the WebApp is gone" 0 query '.items | length' webapps
backups=("$NODE"/backups/*.sql)
expect "it was backed up once" 1 echo ${#backups[@]}
sql 'create database restored'
kubectl exec --stdin db -- psql --quiet --set ON_ERROR_STOP=1 restored <"${backups[0]}" >/dev/null
expect "the backup restores the data" "$both" migrations restored
