from manual import PAGE, variables_page

PAGE.write_text(variables_page())
