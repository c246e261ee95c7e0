$(BUILD)/src/view/html.o: $(wildcard src/view/page/page.*)

# NODE_PATH lets Debian's eslint find its modules under any build of Node.
.PHONY: lint-page
lint-page:
	@tsc --project src/view/page
	@NODE_PATH=/usr/share/nodejs eslint --format unix --config src/view/page/.eslintrc.json \
		src/view/page tests/cli/lib/page_driver.js
