; Names and a template that would be markup in a page, or end a comment in assembly text.

@"</title></span><img src=x onerror=document.title='broken'>" = global i32 0

declare void @"\22><script>document.title='broken'</script><!-- &amp; \FF"()

define internal void @"line\0A.error \22escaped\22 /*"() {
  ret void
}

define i32 @"<b id=bold>&lt;'%1\22"() {
  call void @"\22><script>document.title='broken'</script><!-- &amp; \FF"()
  call void @"line\0A.error \22escaped\22 /*"()
  call void asm sideeffect "nop /* <i id=italic> */\0Anop", ""()
  %value = load i32, ptr @"</title></span><img src=x onerror=document.title='broken'>"
  ret i32 %value
}
