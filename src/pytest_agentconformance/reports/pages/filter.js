const form = document.getElementById("filter");

function filter() {
  const wanted = Object.fromEntries(new FormData(form));
  const words = wanted.text.toLowerCase().split(/\s+/);
  for (const entry of document.querySelectorAll("[data-status]")) {
    const has = (key) => !wanted[key] || entry.dataset[key].split(" ").includes(wanted[key]);
    const text = entry.textContent.toLowerCase();
    entry.hidden = !(["kind", "status", "family"].every(has) && words.every((word) => text.includes(word)));
  }
  for (const family of document.querySelectorAll("tbody.rules")) {
    family.hidden = !family.querySelector("[data-status]:not([hidden])");
  }
  const findings = [...document.querySelectorAll("article")];
  form.querySelector("output").value = `${findings.filter((it) => !it.hidden).length} of ${findings.length} findings`;
}

// A link may lead to a finding that the filter hides.
function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target?.closest("[hidden]")) {
    form.reset();
    filter();
    target.scrollIntoView();
  }
}

form.hidden = false;
form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("hashchange", reveal);
filter();
