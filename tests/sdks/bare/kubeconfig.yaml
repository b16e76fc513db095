# A cluster that is not there.
apiVersion: v1
kind: Config
current-context: none
clusters: [{name: none, cluster: {server: "http://127.0.0.1:9"}}]
users: [{name: none, user: {token: made-up}}]
contexts: [{name: none, context: {cluster: none, user: none}}]
