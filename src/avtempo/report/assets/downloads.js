// Each export is in the page, so that its link works wherever the page is sent.
document.querySelectorAll("a[data-gzip]").forEach(async (link) => {
  const bytes = Uint8Array.from(atob(link.dataset.gzip), (character) => character.charCodeAt(0));
  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"));
  const file = new Response(stream, { headers: { "Content-Type": "application/octet-stream" } });
  link.href = URL.createObjectURL(await file.blob());
});
