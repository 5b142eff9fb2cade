import { useRef, useState } from "react";
import type { Entered } from "../ui/forms";

interface Unsent {
  id: number;
  content: string;
}

/** It calls `stored` as soon as the message is on the server. */
type Post = (entered: Entered, content: string, stored: () => void) => Promise<void>;

/**
 * Messages are sent one after another, and the box is emptied at once so that the next can be
 * typed meanwhile. After a failure, all that are not stored come back into the box in order.
 */
export function useOutbox(post: Post) {
  const [unsent, setUnsent] = useState<Unsent[]>([]);
  const queue = useRef({ count: 0, unsent, last: Promise.resolve() }).current;

  function keep(messages: Unsent[]) {
    queue.unsent = messages;
    setUnsent(messages);
  }

  function send(entered: Entered) {
    const box = entered.form.elements.namedItem("content") as HTMLTextAreaElement;
    const message = { id: queue.count++, content: entered.exact("content") };
    box.value = "";
    keep([...queue.unsent, message]);
    const stored = () => keep(queue.unsent.filter((each) => each !== message));
    // A failure passes down the chain, so no later message overtakes the one that failed.
    queue.last = queue.last.then(() =>
      post(entered, message.content, stored).catch((error) => {
        const texts = [...queue.unsent.map(({ content }) => content), box.value];
        box.value = texts.filter(Boolean).join("\n");
        keep([]);
        queue.last = Promise.resolve();
        throw error;
      }),
    );
    return queue.last;
  }

  return { send, unsent };
}
