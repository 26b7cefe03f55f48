! A tour of Fortran's intrinsics, for scripts/front-ends. It prints the same on every run.
module shapes
  use iso_fortran_env
  use iso_c_binding
  implicit none
  type, abstract :: figure
    character(:), allocatable :: name
  contains
    procedure(area_of), deferred :: area
  end type
  abstract interface
    pure real(8) function area_of(s)
      import
      class(figure), intent(in) :: s
    end function
  end interface
  type, extends(figure) :: circle
    real(8) :: r
  contains
    procedure :: area => circle_area
    final :: drop
  end type
  type, extends(figure) :: box
    real(8) :: side(2)
  contains
    procedure :: area => box_area
  end type
  type holder
    class(figure), allocatable :: s
  end type
  type node
    integer :: v
    type(node), pointer :: next => null()
  end type
  type vec
    real :: x(3)
  end type
  interface operator(+)
    module procedure plus
  end interface
  integer :: dropped = 0
  real(8) :: huge_table(3000, 3000)
  interface
    integer(c_size_t) function strlen(s) bind(c)
      import
      character(kind=c_char) :: s(*)
    end function
  end interface
contains
  pure real(8) function circle_area(s)
    class(circle), intent(in) :: s
    circle_area = acos(-1d0) * s%r**2
  end function
  pure real(8) function box_area(s)
    class(box), intent(in) :: s
    box_area = product(s%side)
  end function
  subroutine drop(s)
    type(circle), intent(inout) :: s
    dropped = dropped + 1
  end subroutine
  elemental type(vec) function plus(a, b)
    type(vec), intent(in) :: a, b
    plus%x = a%x + b%x
  end function
  recursive integer(16) function fact(n) result(r)
    integer, intent(in) :: n
    r = 1
    if (n > 1) r = n * fact(n - 1)
  end function
  subroutine ranks(a, o)
    real :: a(..)
    integer, optional :: o
    select rank (a)
    rank (1)
      print *, sum(a), present(o)
    rank (2)
      print *, shape_of(a), present(o)
    end select
  contains
    integer function shape_of(b)
      real :: b(:, :)
      shape_of = size(b, 1) * 100 + size(b, 2)
    end function
  end subroutine
end module

subroutine old(n, *)
  integer n, k, table(4)
  real eq(4)
  common /blk/ k, table
  equivalence (eq, table)
  goto (10, 20, 30) n
10 k = 1
  return
20 k = 2
  return 1
30 k = 3
  entry older(n)
  table = n
end

subroutine ieee_tour(x)
  use ieee_arithmetic
  use ieee_exceptions
  real(8) :: x, y
  real :: s
  logical :: flag
  type(ieee_round_type) :: mode
  type(ieee_status_type) :: status
  call ieee_get_status(status)
  y = ieee_value(x, ieee_quiet_nan)
  print *, ieee_is_nan(y), ieee_is_finite(x), ieee_is_normal(x), ieee_is_negative(x), ieee_unordered(x, y)
  print *, ieee_class(x) == ieee_positive_normal, ieee_copy_sign(x, -1d0), ieee_logb(x), ieee_next_after(x, 9d0)
  print *, ieee_rem(x, 0.7d0), ieee_rint(x), ieee_scalb(x, 3), ieee_max(x, 2d0), ieee_min_num(x, y), &
      ieee_fma(x, x, x)
  print *, ieee_next_up(x), ieee_signbit(x), ieee_int(x, ieee_up), ieee_rint(x, ieee_down), ieee_quiet_lt(x, y)
  call ieee_set_flag(ieee_all, .false.)
  y = x / (x - x)
  print *, y
  call ieee_get_flag(ieee_divide_by_zero, flag)
  print *, flag
  call ieee_get_rounding_mode(mode)
  print *, mode == ieee_nearest
  call ieee_set_rounding_mode(ieee_up)
  call ieee_get_rounding_mode(mode)
  print *, mode == ieee_up
  call ieee_set_rounding_mode(ieee_nearest)
  call ieee_get_underflow_mode(flag)
  print *, flag
  call ieee_set_status(status)
end

program tour
  use shapes
  implicit none
  type(holder) :: all(3)
  type(node), pointer :: head, p
  type(vec) :: v(2)
  real(8), allocatable, target :: a(:, :), b(:)
  real(8), pointer :: q(:)
  real(8), volatile :: x
  real(4), volatile :: s
  real(10), volatile :: e
  real(2), volatile :: h
  real(3), volatile :: bf
  complex(4) :: c
  complex(8) :: z, zs(16)
  complex(10) :: ze
  integer, volatile :: n
  integer :: i, j, ints(40), k, table(4)
  integer(1) :: bytes(64)
  integer(2) :: shorts(33)
  integer(8) :: l
  integer(16) :: w
  logical :: mask(40)
  logical(1) :: small(40)
  real :: r1(10), r2(2, 3)
  character(80) :: line
  character(:), allocatable :: text
  character(kind=4, len=3) :: wide
  class(*), allocatable :: anything
  procedure(area_of), pointer :: f
  common /blk/ k, table
  namelist /list/ i, r1
  x = 1.7d0
  s = 0.6
  e = 2.3_10
  h = 1.5_2
  bf = 2.5_3
  n = 7
  all(1)%s = circle('c', 2d0)
  all(2)%s = box('b', [2d0, 3d0])
  allocate(all(3)%s, source=all(1)%s)
  do i = 1, 3
    select type (t => all(i)%s)
    type is (circle)
      print *, t%name, t%r, t%area()
    class default
      print *, t%name, t%area(), same_type_as(t, all(1)%s)
    end select
  end do
  nullify(head)
  do i = 1, 10
    allocate(p)
    p = node(i * i, head)
    head => p
  end do
  print *, head%next%next%v, associated(p, head), fact(30), strlen('hello' // c_null_char)
  v = [vec([1, 2, 3]), vec([4, 5, 6])]
  print *, v + v(2:1:-1)
  a = reshape([(sin(real(i, 8)), i = 1, 400)], [20, 20])
  q => a(3, ::2)
  b = matmul(a, a(:, 1))
  b = [b, q]
  print '(8f12.6)', sum(b), norm2(b), dot_product(b, b), maxval(a, mask=a < 0.5), minval(a), product(q), &
      sum(cshift(a, 2, 2) * eoshift(a, -1))
  print *, maxloc(a), minloc(b), findloc(b > 1, .true.), count(a > 0), any(a > 1), size(pack(a, a > 0.3)), &
      lbound(q), shape_sum()
  print '(6f12.6)', sum(spread(q, 1, 3), 2), sum(transpose(a) * a), sum(merge(a, -a, a > 0.1)), sum(a**n)
  print '(6es20.10)', sin(x), cos(x), tan(x), asin(s), acos(s), atan(x), atan2(x, 2d0), sinh(x), cosh(x), tanh(x), &
      asinh(x), acosh(x), atanh(s)
  print '(6es20.10)', exp(x), log(x), log10(x), sqrt(x), erf(x), erfc(x), erfc_scaled(x), gamma(x), log_gamma(x), &
      hypot(x, x), bessel_j0(x), bessel_yn(2, x)
  print '(6es20.10)', x**x, x**n, s**n, e**n, 2**x, 10**x, mod(x, 0.3d0), modulo(-x, 0.3d0), sign(x, -1d0), &
      dim(x, 1d0), aint(x), anint(x), sind(x), cospi(x)
  print *, nint(x), nint(s, 8), floor(-x), ceiling(x), exponent(x), fraction(x), scale(x, n), spacing(x), &
      rrspacing(x), nearest(x, 1d0), set_exponent(x, 3)
  print '(6es24.14)', mod(e, 0.3_10), aint(e), abs(-e), max(e, 1.0_10)
  print *, real(h * h + h), real(bf), real(sqrt(real(h))), int(h), h < 2, real(abs(-h)), real(max(h, 1.0_2))
  c = cmplx(s, 2)
  z = cmplx(x, -1, 8)
  ze = cmplx(e, 1, 10)
  print '(6es20.8)', c * c / (c + 1), sqrt(c), exp(c), abs(c), c**n, c**c, z / conjg(z + 2), log(z), sin(z), z**n, &
      z**x, tanh(z), ze * ze / (ze - 1)
  zs = [(z**i, i = 1, 16)]
  print '(4es20.10)', sum(zs * conjg(zs(16:1:-1))), dot_product(zs, zs)
  ints = [(mod(i * 7919 * n, 101) - 50, i = 1, 40)]
  mask = ints > 0
  small = mask
  print *, iall(ints), iany(ints), iparity(ints), parity(mask), count(small), sum(ints, mask), &
      unpack([1, 2], [.true., .false., .true.], 0)
  print *, sum(popcnt(ints)), sum(leadz(ints)), sum(trailz(ints)), sum(poppar(ints)), sum(ishftc(ints, 3, 9)), &
      sum(ibits(ints, 2, 5)), sum(shifta(ints, n))
  print *, dshiftl(n, -n, 5), maskl(n), maskr(n, 8), merge_bits(n, 99, 12), bge(n, -1), ibset(n, 9), btest(n, 2), &
      ishft(n, -1), n**n, 2**n, sum(modulo(ints, n)), sum(ints / n)
  bytes = int([(i * n, i = 1, 64)], 1)
  shorts = int(bytes(:33), 2) * 77_2
  print *, maxval(bytes), minloc(shorts), sum(abs(shorts)), sum(int(max(bytes, bytes(64:1:-1)))), &
      transfer(bytes(:8), l)
  w = fact(25)
  print *, w / 1000003, mod(w, 97_16), real(w, 8), int(x * 1d30, 16), popcnt(w), ishft(w, -n)
  write(line, '(a,i5.4,f8.3,l2,z8)') 'abc', n, x, .true., 48879
  text = trim(adjustl(line)) // repeat('xy', n)
  print *, text, len(text), index(text, 'xy', .true.), scan(text, 'T'), verify(text, 'abc'), lge(text, 'abd'), &
      achar(65 + n), max('ab', 'b ')
  read(line(4:8), *) i
  wide = 4_'abc'
  r1 = [(i * 0.5, i = 1, 10)]
  r2 = 1
  print *, ichar(wide(2:2))
  write(*, nml=list)
  select case (text(1:2))
  case ('aa':'ac'); print *, 'in'
  case default; print *, 'out'
  end select
  call ranks(r1)
  call ranks(r2, 1)
  anything = z
  select type (anything)
  type is (complex(8)); print *, anything%im
  end select
  do concurrent (i = 1:20, j = 1:20, i /= j)
    a(i, j) = i - j
  end do
  where (a > 3); a = sqrt(a); elsewhere (a < -3); a = a**2; elsewhere; a = 0; end where
  block
    real(8) :: auto(n, n)
    auto = a(:n, :n)
    huge_table(2999, :n) = sum(auto, 1)
    print '(f14.6)', sum(huge_table(2999, :))
  end block
  call old(2, *99)
  print *, 'no'
99 call older(5)
print *, k, table
  call ieee_tour(1.7d0)
contains
  integer function shape_sum()
    shape_sum = size(a) + n
  end function
end program
