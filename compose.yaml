# Three nodes that find each other by mDNS on the project's own network.
#   docker compose up --build
#   docker compose exec a surety peers
#   docker compose exec a surety console
# The host is another machine to a container, so the console needs remote admin.
# The ports are published on the host's loopback alone.
x-node: &node
  build: .
  restart: unless-stopped
x-settings: &settings
  SURETY_MDNS: "true"
  SURETY_REMOTE_ADMIN: "true"

services:
  a:
    <<: *node
    environment: { <<: *settings, SURETY_NAME: a, SURETY_PUBLIC_URL: "http://127.0.0.1:7471" }
    ports: ["127.0.0.1:7471:7463"]
    volumes: ["data-a:/data"]
  b:
    <<: *node
    environment: { <<: *settings, SURETY_NAME: b, SURETY_PUBLIC_URL: "http://127.0.0.1:7472" }
    ports: ["127.0.0.1:7472:7463"]
    volumes: ["data-b:/data"]
  c:
    <<: *node
    environment: { <<: *settings, SURETY_NAME: c, SURETY_PUBLIC_URL: "http://127.0.0.1:7473" }
    ports: ["127.0.0.1:7473:7463"]
    volumes: ["data-c:/data"]

volumes:
  data-a:
  data-b:
  data-c:
