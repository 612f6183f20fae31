# shellcheck shell=bash
# The website plugin serves its page from nginx, behind its password.

site=http://blog.default.svc.cluster.local
password() { query '.data.password | @base64d' secret blog-password; }

load_image nginx
install_peapod --set replicas=1
add_plugin website
kubectl apply --filename - >/dev/null <<YAML
apiVersion: examples.peapod.dev/v1
kind: Website
metadata: {name: blog}
spec: {content: <h1>My blog</h1>, image: "localhost/nginx:test"}
YAML
await "the Website is ready" True condition Ready website blog
await "a public site serves its page to anyone" "<h1>My blog</h1>" fetch $site

kubectl patch website blog --type merge --patch '{"spec": {"private": true}}' >/dev/null
await "the private Website is ready" True condition Ready website blog
await "only its new Pod is left" 1 query '.items | length' pods
await "it refuses a visitor with no password" 401 fetch $site
expect "it refuses a wrong password" 401 fetch $site --user admin:wrong
expect "it serves its page for the generated password" "<h1>My blog</h1>" fetch $site --user "admin:$(password)"

old=$(password)
kubectl delete secret blog-password >/dev/null
await "a deleted password is replaced" true query ".data.password | @base64d != \"$old\"" secret blog-password
kubectl patch website blog --type merge --patch '{"spec": {"content": "<h1>News</h1>"}}' >/dev/null
# The kubelet refreshes a Pod's volumes about once a minute, and at once when the Pod changes.
page_after_refresh() { kubectl annotate pods --all --overwrite "refresh=$SECONDS" >/dev/null && fetch "$@"; }
await "it serves the edited page for the new password" "<h1>News</h1>" page_after_refresh $site --user "admin:$(password)"
expect "it refuses the old password" 401 fetch $site --user "admin:$old"
