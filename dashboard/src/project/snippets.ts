export function snippets(url: string, key: string): Record<string, string> {
  const mcp = { type: "http", url: `${url}/mcp`, headers: { Authorization: `Bearer ${key}` } };
  return {
    curl: `KEY=${key}
api() {
  curl -s "${url}/v1$1" \\
    -H "Authorization: Bearer $KEY" -d "$2"
}
THREAD=$(api /threads '{"dataset": "ana"}' | cut -d'"' -f4)
api /memory/working/threads/$THREAD/messages \\
  '{"role": "user", "content": "I keep bees"}'
api /memory/recall \\
  '{"dataset": "ana", "query": "bees", "include": ["profile"]}'`,
    Python: `# In a clone of Memshelf: pip install ./sdk/python
from memshelf_client import Memshelf

memory = Memshelf("${key}", "${url}")
thread = memory.create_thread("ana")["threadId"]
memory.add_message(thread, "user", "I keep bees")
recalled = memory.recall("ana", "bees", include=["profile"])
print(recalled["context"])`,
    MCP: JSON.stringify({ mcpServers: { memshelf: mcp } }, null, 2),
  };
}
