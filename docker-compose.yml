x-memshelf: &memshelf
  build: .
  init: true
  restart: unless-stopped
  # Requests, and then jobs, each get MEMSHELF_DRAIN_SECONDS to finish.
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  environment: &environment
    HOST: 0.0.0.0
    PORT: "3004"
    DATABASE_URL: postgresql://memshelf@postgres/memshelf
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
  # For a model server on the host, such as Ollama. Only Docker Desktop has this name by itself.
  extra_hosts:
    - host.docker.internal:host-gateway
  volumes:
    - memshelf:/data

x-scaled: &scaled
  <<: *memshelf
  profiles: [replicas]
  deploy:
    replicas: 2
  # So that the first password is always in the log of the same container.
  depends_on:
    memshelf:
      condition: service_healthy

services:
  memshelf:
    <<: *memshelf
    ports:
      - "127.0.0.1:${PORT:-3004}:3004"
    depends_on:
      postgres:
        condition: service_healthy

  replica:
    <<: *scaled
    environment:
      <<: *environment
      MEMSHELF_WORKERS: "0"
      # It has no published port, so its clients come through the proxy.
      FORWARDED_ALLOW_IPS: "*"

  worker:
    <<: *scaled
    command: [worker, --port, "3004"]

  proxy:
    image: caddy:2
    profiles: [replicas]
    restart: unless-stopped
    command: [caddy, reverse-proxy, --from, ":3005", --to, "replica:3004"]
    ports:
      - "127.0.0.1:3005:3005"
    depends_on:
      replica:
        condition: service_healthy

  postgres:
    image: pgvector/pgvector:pg18
    restart: unless-stopped
    environment:
      POSTGRES_USER: memshelf
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "memshelf"]
      interval: 3s
      retries: 20

volumes:
  memshelf:
  postgres:
