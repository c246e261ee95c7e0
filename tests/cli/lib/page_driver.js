// Uses the HTML report as a person would, and writes what it then shows into the page as JSON.
"use strict";

/** @param {string} selector */
function findAll(selector) {
	return /** @type {HTMLElement[]} */ (Array.from(document.querySelectorAll(selector)));
}

/** @param {string} selector */
function textsOf(selector) {
	return findAll(selector).map((element) => element.textContent);
}

function frameWidths() {
	const whole = findAll("#flame")[0].getBoundingClientRect().width;
	return Object.assign({}, ...findAll(".frame").map((frame) => (
		{ [frame.textContent || ""]: Math.round(100 * frame.getBoundingClientRect().width / whole) }
	)));
}

function drive() {
	const search = /** @type {HTMLInputElement} */ (findAll("#search")[0]);
	const initial = frameWidths();
	search.value = "FROM_R";
	search.dispatchEvent(new Event("input"));
	const found = textsOf(".match, #matches");
	findAll(".match")[0].click();
	const zoomed = frameWidths();
	findAll("#reset")[0].click();
	return {
		initial,
		found,
		zoomed,
		reset: frameWidths(),
		title: document.title,
		foreign: findAll("img, svg, iframe, [src], [href]").length,
		figures: textsOf("#figures dd"),
		legend: textsOf("#legend li"),
		latencies: textsOf("#latency h3"),
		bars: findAll("#latency .bars > div > div").length,
		slowest: textsOf("#slowest code"),
	};
}

document.documentElement.textContent = `SEEN ${btoa(unescape(encodeURIComponent(JSON.stringify(drive()))))}`;
