title: Steel
author: The Steel contributors
only_build_toc_files: true

execute:
  execute_notebooks: force
  timeout: 600

parse:
  myst_enable_extensions: [amsmath, attrs_inline, colon_fence, deflist, dollarmath]

html:
  extra_footer: An independent implementation, under the Apache License 2.0.

sphinx:
  extra_extensions: [sphinx.ext.autodoc, sphinx.ext.napoleon, steel.publish.extension]
  recursive_update: true
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    napoleon_use_ivar: true
    toc_object_entries: false
    default_role: code
    html_show_copyright: false
    myst_heading_anchors: 3
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    html_theme_options:
      logo: {text: Steel}
      footer_content_items: [extra-footer.html]
      use_fullscreen_button: false
