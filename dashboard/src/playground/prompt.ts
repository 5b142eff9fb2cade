import { answer, type Client, type Schemas } from "../api/client";
import { textOf } from "../memory/messages";
import { USUAL_BUDGET } from "../memory/RecallForm";

interface Turn {
  dataset: string;
  threadId: string;
  content: string;
  systemPrompt?: string;
  profile: boolean;
}

/** All of a chat turn except the model's reply. */
export async function promptFor(memory: Client, turn: Turn) {
  const { dataset, threadId, content, systemPrompt, profile } = turn;
  const params = { path: { threadId } };
  const { messages, compacted } = await answer(
    memory.POST("/v1/memory/working/threads/{threadId}/prepare", { params, body: {} }),
  );
  const body: Schemas["RecallRequest"] = {
    dataset,
    query: content.slice(0, 2000),
    include: profile ? ["profile"] : [],
    maxTokens: USUAL_BUDGET,
    threadId,
    // A compacted thread's first message is its summary.
    threadWindow: messages.length - Number(compacted),
  };
  const recalled = await answer(memory.POST("/v1/memory/recall", { body }));
  const turns = messages.map((message) => `${message.role}: ${textOf(message.content)}`);
  const parts = [systemPrompt, recalled.stableContext, turns.join("\n"), recalled.turnContext];
  return parts.filter(Boolean).join("\n\n");
}
