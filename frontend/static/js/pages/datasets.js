import { one } from "../lib/dom.js";
import { acceptTables } from "../lib/upload.js";

const { sends, opensNext } = one("#uploading").dataset;

acceptTables(one("#upload"), async (send) => {
  const { id } = await new Response(await send(sends)).json();
  location.assign(opensNext.replace("{id}", id));
});
