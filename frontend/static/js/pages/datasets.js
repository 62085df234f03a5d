import { api, url } from "../lib/api.js";
import { one } from "../lib/dom.js";
import { acceptTables } from "../lib/upload.js";

acceptTables(one("#upload"), async (send) => {
  const { id } = await new Response(await send(api("/datasets"))).json();
  location.assign(url(`/datasets/${id}`));
});
