site_name: polysep
theme: readthedocs
markdown_extensions: [tables, fenced_code]
